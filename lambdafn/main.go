// Command lambdafn is the function that scans segments in S3 for a node. `make lambda` builds it, and template.yaml deploys it.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"github.com/spanieldb/spaniel/backend/blob/s3"
	"github.com/spanieldb/spaniel/backend/cloud"
	"github.com/spanieldb/spaniel/backend/segment"
	"github.com/spanieldb/spaniel/backend/task"
)

func main() {
	runner, err := newRunner()
	if err != nil {
		log.Fatal(err)
	}
	lambda.Start(runner)
}

func newRunner() (*task.Runner, error) {
	endpoint := os.Getenv("SPANIEL_S3_ENDPOINT")
	options := s3.Options{Service: cloud.Service{Endpoint: endpoint}, PathStyle: endpoint != "", Bucket: os.Getenv("SPANIEL_BUCKET"), Prefix: os.Getenv("SPANIEL_PREFIX")}
	if options.Bucket == "" || lambdacontext.MemoryLimitInMB == 0 {
		return nil, errors.New("SPANIEL_BUCKET must be set, and the function must run in Lambda")
	}
	bucket, err := s3.Open(context.Background(), options)
	// The rest is for the collector's slack, and for encoding the result.
	memory := int64(lambdacontext.MemoryLimitInMB) << 20
	debug.SetMemoryLimit(memory * 3 / 4)
	return &task.Runner{Bucket: bucket, Cache: segment.NewCache(int(memory / 8)), Workers: runtime.GOMAXPROCS(0), MemoryBytes: memory / 3}, err
}
