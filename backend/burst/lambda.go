package burst

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/spanieldb/spaniel/backend/cloud"
)

// ErrThrottled marks a call that was not run, and may be later.
var ErrThrottled = errors.New("calls are being throttled")

// Function is what runs tasks. It is safe for concurrent use.
type Function interface {
	Invoke(ctx context.Context, payload []byte) (reply []byte, err error)
}

// Lambda is a Function in AWS Lambda.
type Lambda struct {
	api  *lambda.Client
	name string
	// Close closes the idle connections.
	Close func()
}

// OpenLambda makes the client of a function that gets so many calls at once. It sends no request.
func OpenLambda(ctx context.Context, service cloud.Service, name string, concurrency int) (*Lambda, error) {
	loaded, closeIdle, err := service.Load(ctx, concurrency)
	if err != nil {
		return nil, err
	}
	// A retry by the SDK would run the function past our count of its time.
	return &Lambda{lambda.NewFromConfig(loaded, func(o *lambda.Options) { o.Retryer = aws.NopRetryer{} }), name, closeIdle}, nil
}

// Invoke implements Function.
func (l *Lambda) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	reply, err := l.api.Invoke(ctx, &lambda.InvokeInput{FunctionName: &l.name, Payload: payload})
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && response.HTTPStatusCode() == http.StatusTooManyRequests {
		err = ErrThrottled
	} else if err == nil && reply.FunctionError != nil {
		err = fmt.Errorf("it failed: %.300s", reply.Payload)
	}
	if err != nil {
		return nil, fmt.Errorf("function %s: %w", l.name, err)
	}
	return reply.Payload, nil
}
