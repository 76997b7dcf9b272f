package main

import (
	"fmt"
	"time"
)

const (
	// The most spans that a case sends. Its requests are stored first, and JSON takes over 1 GB for a million.
	intakeSpans, singleSpans = 1_000_000, 50_000
	// textSpans in a request of JSON keep it well below Spaniel's 20 MiB.
	textSpans = 1024
)

// intake is what it took to make some rows durable and countable.
type intake struct {
	rows                int
	seconds, cpuSeconds float64
	peakRSS             int64
}

func (i intake) rate() float64 { return float64(i.rows) / i.seconds }

// measureIntake waits for the rows in the last of the collectors, and adds up the costs of all.
func measureIntake(requests *spool, clients int, send func(parcel) error, collectors ...*spaniel) (i intake) {
	for _, s := range collectors {
		i.cpuSeconds -= s.cpuSeconds()
	}
	began := time.Now()
	i.rows = deliver(requests.parcels(), clients, send)
	collectors[len(collectors)-1].awaitRows(i.rows)
	i.seconds = time.Since(began).Seconds()
	for _, s := range collectors {
		i.cpuSeconds, i.peakRSS = i.cpuSeconds+s.cpuSeconds(), i.peakRSS+s.peakRSS()
	}
	return i
}

func (v *survey) requests(f form, size int) *spool {
	return v.data.spool(f, min(v.spans, pick(size == 1, singleSpans, intakeSpans)), size)
}

func (v *survey) emptySpaniel() *spaniel {
	return v.start("local", emptyFolder(v.data.path("ingest")), nil)
}

func (v *survey) overHTTP(requests *spool, clients int) intake {
	s := v.emptySpaniel()
	defer s.discard()
	return measureIntake(requests, clients, s.send, s)
}

// plainIntake is the reference of the other ways in: OTLP protobuf over HTTP.
func (v *survey) plainIntake() intake {
	if v.plain == nil {
		v.plain = new(v.overHTTP(v.requests(protobufForm, batchSpans), senders))
	}
	return *v.plain
}

func (v *survey) addIntake(name string, i intake) {
	reference := v.plainIntake().rate()
	v.add(figure{
		Name: name, Value: i.rate(), Unit: "rows/s", Reference: reference, Ratio: reference / i.rate(),
		Note: fmt.Sprintf("%d rows, %.1f CPU µs a row, peak RSS %d MiB", i.rows, i.cpuSeconds*1e6/float64(i.rows), i.peakRSS>>20),
	})
}

func (v *survey) ingestHTTP() { v.addIntake("OTLP/HTTP protobuf", v.plainIntake()) }

func (v *survey) ingestJSON() {
	v.addIntake("OTLP/HTTP JSON", v.overHTTP(v.requests(jsonForm, textSpans), senders))
}

func (v *survey) ingestLogs() {
	v.addIntake("OTLP/HTTP logs", v.overHTTP(v.requests(logsForm, batchSpans), senders))
}

func (v *survey) ingestEvents() {
	v.addIntake("Batch API JSON", v.overHTTP(v.requests(eventsForm, textSpans), senders))
}

func (v *survey) ingestSingle() {
	v.addIntake(fmt.Sprintf("1 span a request, %d clients", manyClients), v.overHTTP(v.requests(protobufForm, 1), manyClients))
}

func (v *survey) ingestGRPC() {
	v.plainIntake()
	requests, s := v.requests(protobufForm, batchSpans), v.emptySpaniel()
	defer s.discard()
	connection := s.dialGRPC()
	defer connection.Close()
	v.addIntake("OTLP/gRPC", measureIntake(requests, senders, func(p parcel) error { return sendGRPC(connection, p) }, s))
}

func (v *survey) ingestKafka() {
	v.plainIntake()
	requests, servers := v.requests(protobufForm, batchSpans), v.stackServers()
	env := append([]string{
		"SPANIEL_KAFKA_BROKERS=" + servers.kafka, "SPANIEL_KAFKA_TOPIC=ingest", "SPANIEL_KAFKA_GROUP=ingest", "SPANIEL_KAFKA_REPLICAS=1",
		"SPANIEL_BUCKET=" + servers.bucket, "SPANIEL_PREFIX=ingest", "SPANIEL_S3_ENDPOINT=" + servers.s3, "SPANIEL_S3_PATH_STYLE=true", "SPANIEL_FUNCTION=",
	}, servers.credentials...)
	gateway := v.start("gateway", emptyFolder(v.data.path("gateway")), nil, env...)
	defer gateway.discard()
	node := v.start("node", emptyFolder(v.data.path("node")), nil, env...)
	defer node.discard()
	node.awaitRows(0)
	v.addIntake("gateway, Kafka and node", measureIntake(requests, senders, gateway.send, gateway, node))
}
