package segment

import (
	"context"
	"math"

	"github.com/maypok86/otter/v2"
)

// Cache keeps decoded footers, directories, Bloom filters and dictionaries of any number of segments
// within a number of bytes. It holds nothing that depends on a query.
type Cache struct {
	items *otter.Cache[cacheKey, cacheItem]
}

type cacheKey struct {
	segment string
	chunk
}

type cacheItem struct {
	value any
	bytes int
}

// NewCache makes a cache of about maxBytes.
func NewCache(maxBytes int) *Cache {
	const overhead = 256
	return &Cache{otter.Must(&otter.Options[cacheKey, cacheItem]{
		MaximumWeight: uint64(max(maxBytes, 1)),
		Weigher:       func(_ cacheKey, item cacheItem) uint32 { return uint32(min(item.bytes+overhead, math.MaxUint32)) },
		Executor:      func(task func()) { task() },
	})}
}

// cached gives what load makes of a chunk, with its size in memory. Concurrent callers share one load.
func cached[T any](s *Reader, c chunk, load func() (value T, bytes int, err error)) (T, error) {
	item, err := s.cache.items.Get(context.Background(), cacheKey{s.name, c},
		otter.LoaderFunc[cacheKey, cacheItem](func(context.Context, cacheKey) (cacheItem, error) {
			value, bytes, err := load()
			return cacheItem{value, bytes}, err
		}))
	value, _ := item.value.(T)
	return value, err
}

func (s *Reader) isCached(c chunk) bool {
	_, ok := s.cache.items.GetEntryQuietly(cacheKey{s.name, c})
	return ok
}
