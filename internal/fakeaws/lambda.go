package fakeaws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/spanieldb/spaniel/backend/burst"
	"github.com/spanieldb/spaniel/backend/cloud"
	"github.com/spanieldb/spaniel/backend/segment"
	"github.com/spanieldb/spaniel/backend/task"
)

// Func is a burst.Function.
type Func func(ctx context.Context, payload []byte) ([]byte, error)

// Invoke implements burst.Function.
func (f Func) Invoke(ctx context.Context, payload []byte) ([]byte, error) { return f(ctx, payload) }

// Runner is the function's own code, on the bucket.
func (s *S3) Runner() *task.Runner {
	return &task.Runner{Bucket: s.Store(), Cache: segment.NewCache(64 << 20), Workers: 2, MemoryBytes: 1 << 30}
}

// StartLambda starts an Invoke endpoint that ends with the test. It has Lambda's limit on payloads, and
// reports the function's burst.ErrThrottled as throttling and its other errors as crashes.
func StartLambda(t testing.TB, function burst.Function) cloud.Service {
	const payloadLimit = 6 << 20
	Isolate()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		payload, err := io.ReadAll(http.MaxBytesReader(w, r.Body, payloadLimit))
		if err != nil {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		switch payload, err = function.Invoke(r.Context(), payload); {
		case errors.Is(err, burst.ErrThrottled):
			w.Header().Set("X-Amzn-ErrorType", "TooManyRequestsException")
			w.WriteHeader(http.StatusTooManyRequests)
		case err != nil || len(payload) > payloadLimit:
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
			fmt.Fprintf(w, `{"errorMessage":%q}`, fmt.Sprint(cmp.Or(err, errors.New("the response is too large"))))
		default:
			w.Header().Set("Content-Length", strconv.Itoa(len(payload))) // as Lambda does
			_, _ = w.Write(payload)                                      // it fails only if the caller has left
		}
	}))
	t.Cleanup(server.Close)
	return cloud.Service{Endpoint: server.URL}
}
