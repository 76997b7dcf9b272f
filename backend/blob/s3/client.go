package s3

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/spanieldb/spaniel/backend/blob"
	"github.com/spanieldb/spaniel/backend/cloud"
)

const (
	maxAttempts     = 4
	idleConnections = 128
)

// Options says where the objects are.
type Options struct {
	cloud.Service
	Bucket, Prefix string
	// PathStyle puts the bucket in a URL's path, and not in its host.
	PathStyle bool
	// MaxBackoff is the longest wait before a retry. 0 is a second, since a query may be waiting.
	MaxBackoff time.Duration
	// Stall is how long a ranged read may make no progress before it is tried again. 0 is 3 s. Other requests get ten times that.
	Stall time.Duration
	// OnRequest, unless nil, is told the method of each HTTP request, retries too.
	OnRequest func(method string)
}

type client struct {
	api       *s3.Client
	http      aws.HTTPClient
	bucket    string
	onRequest func(method string)
	closeIdle func()
	stall     time.Duration
	outage    outage
	fault     atomic.Pointer[error]
}

// Open makes a Store. It sends no request.
func Open(ctx context.Context, options Options) (Store, error) {
	loaded, closeIdle, err := options.Load(ctx, idleConnections)
	if err != nil {
		return Store{}, err
	}
	c := &client{http: loaded.HTTPClient, bucket: options.Bucket, onRequest: options.OnRequest, closeIdle: closeIdle}
	maxBackoff := cmp.Or(options.MaxBackoff, time.Second)
	c.stall, c.outage.pause = cmp.Or(options.Stall, 3*time.Second), 2*maxBackoff
	c.api = s3.NewFromConfig(loaded, func(o *s3.Options) {
		o.UsePathStyle, o.HTTPClient = options.PathStyle, c
		// Many compatible stores mishandle the SDK's own checksums, and every object has ours inside.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		o.Retryer = retry.AddWithErrorCodes(retry.NewStandard(func(r *retry.StandardOptions) {
			// A wide scan would drain the SDK's budget of retries, and then fail on any hiccup.
			r.MaxAttempts, r.RateLimiter = maxAttempts, ratelimit.None
			r.MaxBackoff = maxBackoff
			r.Backoff = retry.NewExponentialJitterBackoff(r.MaxBackoff)
		}), "ConditionalRequestConflict")
	})
	s := Store{client: c}
	if prefix := strings.Trim(options.Prefix, "/"); prefix != "" {
		s.prefix = prefix + "/"
	}
	return s, nil
}

// Do implements aws.HTTPClient.
func (c *client) Do(request *http.Request) (*http.Response, error) {
	if c.onRequest != nil {
		c.onRequest(request.Method)
	}
	stall := c.stall
	if request.Header.Get("Range") == "" {
		stall *= 10
	}
	response, err := doWatched(c.http, request, stall)
	fault := err
	if err == nil && (response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusForbidden) {
		fault = fmt.Errorf("%s %s: %s", request.Method, request.URL.Path, response.Status)
	}
	if !errors.Is(err, context.Canceled) {
		c.fault.Store(&fault)
	}
	return response, err
}

// Err is the fault of the last request, if the store was to blame.
func (c *client) Err() error {
	if fault := c.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// Close closes the idle connections.
func (c *client) Close() { c.closeIdle() }

// CheckConditionalWrites gives an error unless the store refuses writes whose condition fails.
// Without that, two nodes could overwrite each other's manifest.
func (s Store) CheckConditionalWrites(ctx context.Context) (err error) {
	key := "probe-" + rand.Text()
	first, err := s.Replace(ctx, key, []byte("first"), "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Delete(ctx, key)) }()
	if _, err := s.Replace(ctx, key, []byte("second"), first); err != nil {
		return err
	}
	for header, stale := range map[string]blob.Tag{"If-None-Match": "", "If-Match": first} {
		if _, err := s.Replace(ctx, key, []byte(header), stale); err == nil {
			return fmt.Errorf("%s ignores %s on PUT, and Spaniel needs conditional writes", s.Name(""), header)
		} else if !errors.Is(err, blob.ErrConflict) {
			return err
		}
	}
	return nil
}
