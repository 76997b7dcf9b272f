package burst

import (
	"slices"
	"time"
)

// raceStragglers sends tasks again once 90% are done, if they have run for longer than most took.
// Before that it races only those that are far behind, which matters where the tasks are few.
func (r *run) raceStragglers() {
	const farBehind = 2
	r.mu.Lock()
	defer r.mu.Unlock()
	if 2*len(r.times) < r.tasks {
		return
	}
	slices.Sort(r.times)
	usual := r.times[len(r.times)/2]
	if r.tasks-len(r.times) > r.tasks/10 {
		usual *= farBehind
	}
	for _, s := range r.shares {
		if !s.settled && !s.answered && s.halves == nil && s.attempts < maxAttempts && !s.lastStart.IsZero() && time.Since(s.lastStart) > usual {
			r.race(s)
		}
	}
}

// race sends a task again, in two halves if it has several segments, since all else is waiting for it.
func (r *run) race(s *share) {
	middle := (s.from + s.to) / 2
	if middle == s.from || s.whole != nil {
		r.launch(s)
		return
	}
	for _, half := range [...]*share{{from: s.from, to: middle}, {from: middle, to: s.to}} {
		half.index, half.whole, half.attempts = s.index, s, 1
		s.halves, r.shares = append(s.halves, half), append(r.shares, half)
		r.launch(half)
	}
}

// settle ends the hopes of a share and of those that overlap it. The caller holds the lock.
func (s *share) settle() {
	if s.settled = true; s.whole != nil {
		s.whole.settled = true
	}
	for _, half := range s.halves {
		half.settled = true
	}
}
