// Package alloctest measures memory for tests, which must then not run in parallel.
package alloctest

import "runtime"

// MiB is how many MiB the process allocates during work, whether or not they stay in use.
func MiB(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc-before.TotalAlloc) / (1 << 20)
}
