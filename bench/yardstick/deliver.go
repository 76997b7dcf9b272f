package main

import (
	"context"
	"iter"

	"golang.org/x/sync/errgroup"
)

// senders is how many requests are in flight while Spaniel is loaded.
const senders = 4

// parcel is a request that carries rows.
type parcel struct {
	path, contentType string
	body              []byte
	rows              int
}

// spareBodies has those of delivered parcels, so that the harness's garbage takes little time from Spaniel.
var spareBodies = make(chan []byte, 2*senders)

func spareBody() []byte {
	select {
	case body := <-spareBodies:
		return body[:0]
	default:
		return nil
	}
}

// deliver hands each parcel, in order, to one of some workers, and gives the number of rows. It fails at the first error.
// Once send has returned, the parcel's body is used again.
func deliver(parcels iter.Seq[parcel], workers int, send func(parcel) error) (rows int) {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(workers)
	for p := range parcels {
		if ctx.Err() != nil {
			break
		}
		rows += p.rows
		group.Go(func() error {
			err := send(p)
			select {
			case spareBodies <- p.body:
			default:
			}
			return err
		})
	}
	ensure(group.Wait())
	return rows
}
