import type { ReactNode } from "react";

/** How to send the first data. The page gives way to the services when it arrives. */
export function Welcome(): ReactNode {
  const events = new URL("1/events/hello", location.href).href;
  const ways = [
    [
      "From your services",
      "Point any OpenTelemetry SDK or Collector at Spaniel. These are the ports of the default configuration: 4318 for HTTP and 4317 for gRPC.",
      "export OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318\nexport OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf\nexport OTEL_SERVICE_NAME=my-service",
    ],
    ["From files", "OTLP JSON, Jaeger JSON or JSON Lines of events, plain or gzip.", "spaniel import traces.json"],
    ["One event, now", "Any JSON object is an event, and each of its fields a column.", `curl '${events}' \\\n  -H 'Content-Type: application/json' -d '{"name": "hello", "duration_ms": 12.5}'`],
    ["Just looking", "The demo starts a Spaniel of its own on free ports, with a small shop's traffic and a slowdown to find.", "spaniel demo --grpc-port 0 --http-port 0 --query-port 0"],
  ];
  return (
    <div className="page welcome">
      <h1>Send Spaniel some data</h1>
      <p className="muted" role="status">
        Nothing has arrived yet. This page changes by itself when something does.
      </p>
      {ways.map(([title, text, command]) => (
        <section key={title} className="card">
          <h2>{title}</h2>
          <p className="muted">{text}</p>
          <pre tabIndex={0}>{command}</pre>
        </section>
      ))}
    </div>
  );
}
