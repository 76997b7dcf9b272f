package main

import (
	"fmt"
	"runtime"
	"sync"
)

// Trouble that ends the run panics with an error, so that deferred calls stop every process.

func fail(format string, args ...any) { panic(fmt.Errorf(format, args...)) }

func ensure(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T { ensure(err); return v }

// attempt gives the trouble that ended f. A bug still panics.
func attempt(f func()) (err error) {
	defer func() {
		problem := recover()
		_, isBug := problem.(runtime.Error)
		if err, _ = problem.(error); problem != nil && (isBug || err == nil) {
			panic(problem)
		}
	}()
	f()
	return nil
}

// background starts f. The function that it returns waits for f, and passes its trouble on.
func background(f func()) (wait func()) {
	done := make(chan error, 1)
	go func() { done <- attempt(f) }()
	return sync.OnceFunc(func() { ensure(<-done) })
}
