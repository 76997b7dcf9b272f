package blob

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	// Extents within maxGap of each other share a request. Requests run at once, so a wider gap would save no time.
	// In a small object they must be nearer, lest most of what is fetched be gaps.
	maxGap, gapShare = 128 << 10, 64
	// maxSpans bounds the requests for many scattered extents: the smallest gaps are fetched too.
	maxSpans = 8
	// maxRequestBytes splits a long span over connections, since one brings less than 100 MB a second.
	maxRequestBytes = 8 << 20
)

// Extent is a stretch of an object.
type Extent struct {
	Offset int64
	Size   int
}

// End is the offset after the extent.
func (e Extent) End() int64 { return e.Offset + int64(e.Size) }

func (e Extent) holds(other Extent) bool { return e.Offset <= other.Offset && other.End() <= e.End() }

// Usage counts the reading that one query does.
type Usage struct{ Bytes, Requests atomic.Int64 }

// Remote is an object that never changes, and the means to read it.
type Remote struct {
	Store Store
	Key   string
	Size  int64
	// Tail is how many of the last bytes are fetched together when one of them is read.
	Tail  int
	Cache *Cache // or nil
	Usage *Usage
	// Hold is told of memory before it is taken, and with negative bytes when it is given back.
	Hold func(bytes int) error
}

// Reader reads a Remote in a few large requests, and keeps what it has fetched in memory until Close.
// It leaves it to its user to name the object in an error. It is safe for concurrent use.
type Reader struct {
	Remote
	ctx context.Context

	mu     sync.RWMutex
	pieces []piece
	held   int
}

type piece struct {
	Extent
	bytes []byte
}

func (p piece) part(e Extent) []byte { return p.bytes[e.Offset-p.Offset:][:e.Size] }

// NewReader makes a Reader whose requests end with ctx.
func NewReader(ctx context.Context, remote Remote) *Reader { return &Reader{Remote: remote, ctx: ctx} }

// Close gives the memory back.
func (r *Reader) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.Hold(-r.held) // giving back cannot fail
	r.pieces, r.held = nil, 0
}

func find(pieces []piece, e Extent) []byte {
	for _, p := range pieces {
		if p.holds(e) {
			return p.part(e)
		}
	}
	return nil
}

// ReadAt implements io.ReaderAt, for bytes within the object.
func (r *Reader) ReadAt(b []byte, offset int64) (int, error) {
	wanted := Extent{offset, len(b)}
	r.mu.RLock()
	found := find(r.pieces, wanted)
	r.mu.RUnlock()
	if found != nil || len(b) == 0 {
		return copy(b, found), nil
	}
	if err := r.Prefetch([]Extent{wanted}); err != nil {
		return 0, err
	}
	return r.ReadAt(b, offset)
}

// Prefetch brings extents into memory, from the cache or else all at once from the store.
func (r *Reader) Prefetch(extents []Extent) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var missing []Extent
	name, tail := r.Store.Name(r.Key), Extent{r.Size - int64(r.Tail), r.Tail}
	for _, e := range extents {
		if tail.holds(e) {
			e = tail
		}
		if e.Size == 0 || find(r.pieces, e) != nil {
			continue
		}
		if b := r.Cache.readExtent(name, e); b == nil {
			missing = append(missing, e)
		} else if err := r.hold(e.Size); err != nil {
			return err
		} else {
			r.pieces = append(r.pieces, piece{e, b})
		}
	}
	fetched, err := r.fetch(join(missing, min(maxGap, r.Size/gapShare)))
	if err != nil {
		return err
	}
	r.pieces = append(r.pieces, fetched...)
	for _, e := range missing {
		r.Cache.writeExtent(name, e, find(fetched, e))
	}
	return nil
}

func (r *Reader) hold(bytes int) error {
	r.held += bytes
	r.Usage.Bytes.Add(int64(bytes))
	return r.Hold(bytes)
}

func (r *Reader) fetch(spans []Extent) (fetched []piece, err error) {
	for _, span := range spans {
		if err := r.hold(span.Size); err != nil {
			return nil, err
		}
		fetched = append(fetched, piece{span, make([]byte, span.Size)})
	}
	requests, ctx := errgroup.WithContext(r.ctx)
	for _, p := range fetched {
		for at := 0; at < p.Size; at += maxRequestBytes {
			r.Usage.Requests.Add(1)
			requests.Go(func() error {
				return r.Store.ReadAt(ctx, r.Key, p.bytes[at:min(at+maxRequestBytes, p.Size)], p.Offset+int64(at))
			})
		}
	}
	err = requests.Wait()
	if named, ok := errors.AsType[*Error](err); ok {
		err = named.Err
	}
	return fetched, err
}

// join covers extents with at most maxSpans spans that are more than a gap apart. It sorts extents.
func join(extents []Extent, gap int64) (spans []Extent) {
	slices.SortFunc(extents, func(a, b Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	var gaps []int64
	for _, e := range extents {
		if n := len(spans); n > 0 {
			last := &spans[n-1]
			if e.Offset-last.End() <= gap {
				last.Size = int(max(last.End(), e.End()) - last.Offset)
				continue
			}
			gaps = append(gaps, e.Offset-last.End())
		}
		spans = append(spans, e)
	}
	if len(spans) <= maxSpans {
		return spans
	}
	slices.Sort(gaps)
	return join(spans, gaps[len(gaps)-maxSpans])
}
