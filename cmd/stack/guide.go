package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spanieldb/spaniel/internal/instance"
	"github.com/spanieldb/spaniel/internal/shop"
	"github.com/spanieldb/spaniel/internal/stack"
)

// sendSample gives the guide's commands something to find.
func sendSample(ctx context.Context, gateway instance.Client) error {
	const history = 10 * time.Minute
	now := time.Now()
	traces, logs := shop.New(1, now.Add(-history), now.Add(-history/2)).Until(now)
	return errors.Join(gateway.SendTraces(ctx, traces), gateway.SendLogs(ctx, logs))
}

func printGuide(servers *stack.Stack, lambda *stack.Lambda, gateway, node instance.Client) {
	fmt.Printf(`Spaniel is running, with ten minutes of a small shop's traffic.
  OTLP     %s (gRPC) and %s
  queries  %s
  Kafka    %s
  S3       %s (bucket %s, key %s, secret %s)
  Lambda   %s (function %s)

Run a query. The reply's stats.segments says where the rows were read:
  curl -s '%s' -d '{"breakdowns": ["service.name"]}'
Move the rows to S3, and run it again. This node keeps no copy on disk, and sends every scan of S3 to Lambda:
  curl -s -X POST '%s'

Press Ctrl-C to stop. All data is then removed.
`, instance.Address(gateway.Ports.GRPC), gateway.OTLPURL(""), node.QueryURL(""), servers.Kafka.Address(),
		servers.S3.Endpoint(), stack.Bucket, stack.AccessKey, stack.SecretKey, lambda.Endpoint(), stack.FunctionName,
		node.QueryURL(instance.QueryPath("__all__")), node.QueryURL(instance.FlushPath))
}
