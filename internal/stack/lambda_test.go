//go:build stack

package stack

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStackLambdaAnswersAsTheSDKExpects(t *testing.T) {
	const concurrency = 2
	tools, err := FindTools(filepath.Join("..", "..", ".tools"))
	require.NoError(t, err)
	binary := filepath.Join(t.TempDir(), "function")
	output, err := exec.Command("go", "build", "-tags", "lambda.norpc", "-o", binary, "./testdata/function").CombinedOutput()
	require.NoError(t, err, "%s", output)
	l, err := StartLambda(t.Context(), tools, t.TempDir(), Function{Binary: binary, Concurrency: concurrency})
	require.NoError(t, err)
	defer l.Kill()
	client := lambda.New(lambda.Options{BaseEndpoint: aws.String(l.Endpoint()), Region: Region, Retryer: aws.NopRetryer{}})
	invoke := func(ctx context.Context, function, request string) (*lambda.InvokeOutput, error) {
		return client.Invoke(ctx, &lambda.InvokeInput{FunctionName: &function, Payload: []byte(strconv.Quote(request))})
	}

	for _, request := range []string{"fail", "panic", "overflow"} {
		reply, err := invoke(t.Context(), FunctionName, request)
		require.NoError(t, err, request)
		assert.Equal(t, aws.String("Unhandled"), reply.FunctionError, request)
	}
	for range 100 {
		reply, err := invoke(t.Context(), FunctionName, "echo")
		require.NoError(t, err)
		require.Nil(t, reply.FunctionError)
		require.Equal(t, `"echo"`, string(reply.Payload))
	}
	_, err = invoke(t.Context(), "other", "echo")
	assert.ErrorAs(t, err, new(*types.ResourceNotFoundException))
	_, err = invoke(t.Context(), FunctionName, strings.Repeat("x", PayloadLimit))
	assert.ErrorAs(t, err, new(*types.RequestTooLargeException))

	// A function that waits at the gate keeps its emulator, although its caller leaves.
	arrived, open := make(chan struct{}), make(chan struct{})
	gate := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-open
	}))
	defer gate.Close()
	defer close(open)
	ctx, leave := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for range concurrency {
		callers.Go(func() {
			_, err := invoke(ctx, FunctionName, gate.URL)
			assert.ErrorIs(t, err, context.Canceled)
		})
		<-arrived
	}
	leave()
	callers.Wait()
	_, err = invoke(t.Context(), FunctionName, "echo")
	assert.ErrorAs(t, err, new(*types.TooManyRequestsException))
	assert.Equal(t, 1, l.Throttled())
}
