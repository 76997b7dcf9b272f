package main

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

func (c client) dialGRPC() *grpc.ClientConn {
	return must(grpc.NewClient("passthrough:///"+c.grpc, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
}

var grpcMethods = map[string]string{
	tracesPath: "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
	logsPath:   "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
}

func sendGRPC(connection *grpc.ClientConn, p parcel) error {
	return whilePushedBack(func() (bool, error) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err := connection.Invoke(ctx, grpcMethods[p.path], p.body, nil, grpc.ForceCodecV2(encodedProtobuf{}))
		return status.Code(err) == codes.Unavailable, err
	})
}

// encodedProtobuf is a gRPC codec that sends bytes as they are, and ignores the reply.
type encodedProtobuf struct{}

func (encodedProtobuf) Name() string { return "proto" }

func (encodedProtobuf) Marshal(body any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(body.([]byte))}, nil
}

func (encodedProtobuf) Unmarshal(mem.BufferSlice, any) error { return nil }
