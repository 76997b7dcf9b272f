package instance

import (
	"net"
	"strconv"
)

// Ports is where a collector listens on 127.0.0.1. Start picks a free port for each that is 0.
type Ports struct{ GRPC, HTTP, Query int }

// Address is the loopback address of a port.
func Address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func (p Ports) pickFree() (Ports, error) {
	for _, port := range []*int{&p.GRPC, &p.HTTP, &p.Query} {
		if *port != 0 {
			continue
		}
		listener, err := net.Listen("tcp", Address(0))
		if err != nil {
			return p, err
		}
		defer func() { _ = listener.Close() }() // held until all are picked, so that they differ
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return p, nil
}

func (p Ports) settings() Settings {
	return Settings{
		"receivers::otlp::protocols::grpc::endpoint": Address(p.GRPC),
		"receivers::otlp::protocols::http::endpoint": Address(p.HTTP),
		"receivers::spaniel_query::endpoint":         Address(p.Query),
	}
}
