package scan

import (
	"context"
	"sync/atomic"
)

// Progress counts the rows that a request's scans have passed. It may be read while they run.
type Progress struct{ done, total atomic.Int64 }

type progressKey struct{}

// WithProgress gives a context whose scans report to p.
func WithProgress(ctx context.Context, p *Progress) context.Context {
	return context.WithValue(ctx, progressKey{}, p)
}

// ProgressOf gives the context's Progress, or one that nobody reads.
func ProgressOf(ctx context.Context) *Progress {
	if p, ok := ctx.Value(progressKey{}).(*Progress); ok {
		return p
	}
	return new(Progress)
}

// Rows gives the rows that have been passed, and all that there are to pass. Each further pass adds to the total.
func (p *Progress) Rows() (done, total int64) {
	total = p.total.Load()
	return min(p.done.Load(), total), total
}

// Add notes rows that have been passed, and rows that are to be.
func (p *Progress) Add(done, total int64) {
	p.total.Add(total)
	p.done.Add(done)
}

// RowsOf counts the rows of the inputs that know their size.
func RowsOf(inputs ...Input) (rows int64) {
	for _, input := range inputs {
		if sized, ok := input.(interface{ Rows() int }); ok {
			rows += int64(sized.Rows())
		}
	}
	return rows
}
