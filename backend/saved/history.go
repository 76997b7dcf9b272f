package saved

import (
	"context"
	"errors"
	"slices"
	"time"
)

// The history is one object that each addition writes anew, so it is kept small.
const (
	MaxHistoryEntries = 200
	MaxHistoryBytes   = 512 << 10
	// MaxEntryBytes keeps one query from pushing out more than a few others.
	MaxEntryBytes = MaxHistoryBytes / 16
)

const historyID = "default"

// Asked is a query that someone ran. Its specification has fixed times.
type Asked struct {
	Dataset string `json:"dataset"`
	// Spec is JSON. It is stored as bytes, since writing it as JSON would change its escapes and so its id.
	Spec []byte    `json:"spec"`
	User string    `json:"user,omitempty"`
	At   time.Time `json:"at"`
}

// ID is that of the same query when it is stored.
func (a Asked) ID() string { return Query{a.Dataset, a.Spec}.ID() }

// Bytes is what the entry takes of MaxHistoryBytes.
func (a Asked) Bytes() int { return len(a.Dataset) + len(a.Spec) + len(a.User) }

// History gives the latest queries, the newest first.
func (s *Store) History(ctx context.Context) ([]Asked, error) {
	entries, err := s.history.Get(ctx, historyID)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return *entries, nil
}

// Remember puts a query first in the history, in place of any equal one, and drops the oldest that no longer fit.
func (s *Store) Remember(ctx context.Context, asked Asked) error {
	_, err := s.history.Update(ctx, historyID, func(entries *[]Asked) error {
		all, kept := append([]Asked{asked}, without(*entries, asked.ID())...), 0
		for room := MaxHistoryBytes; kept < min(len(all), MaxHistoryEntries) && all[kept].Bytes() <= room; kept++ {
			room -= all[kept].Bytes()
		}
		*entries = all[:kept]
		return nil
	})
	return err
}

// Forget takes the query with an id out of the history, or gives ErrNotFound.
func (s *Store) Forget(ctx context.Context, id string) error {
	_, err := s.history.Update(ctx, historyID, func(entries *[]Asked) error {
		before := len(*entries)
		if *entries = without(*entries, id); len(*entries) == before {
			return ErrNotFound
		}
		return nil
	})
	return err
}

func without(entries []Asked, id string) []Asked {
	return slices.DeleteFunc(entries, func(entry Asked) bool { return entry.ID() == id })
}
