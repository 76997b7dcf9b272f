type Attributes = Record<string, string | number | bigint | boolean>;

export interface TestSpan {
  /** Ids are hex, and are padded with zeros. */
  trace: string;
  id: string;
  parent?: string;
  service: string;
  name: string;
  /** Milliseconds since 1970. */
  startMs: number;
  durationMs: number;
  error?: boolean;
  attributes?: Attributes;
  /** Any other fields of an OTLP span, such as kind, events and links. */
  otlp?: object;
}

export const nanos = (ms: number): string => String(BigInt(Math.floor(ms)) * 1_000_000n + BigInt(Math.round((ms - Math.floor(ms)) * 1e6)));

export function keyValues(attributes: Attributes = {}): object[] {
  return Object.entries(attributes).map(([key, value]) => {
    if (typeof value === "string") return { key, value: { stringValue: value } };
    if (typeof value === "boolean") return { key, value: { boolValue: value } };
    return { key, value: typeof value === "bigint" || Number.isInteger(value) ? { intValue: String(value) } : { doubleValue: value } };
  });
}

/** An OTLP request with these spans, which are of kind server unless they say otherwise. */
export function traces(spans: TestSpan[]): object {
  return {
    resourceSpans: [...new Set(spans.map((span) => span.service))].map((service) => ({
      resource: { attributes: keyValues({ "service.name": service }) },
      scopeSpans: [{ spans: spans.filter((span) => span.service === service).map(otlpSpan) }],
    })),
  };
}

function otlpSpan(span: TestSpan): object {
  return {
    traceId: span.trace.padStart(32, "0"),
    spanId: span.id.padStart(16, "0"),
    parentSpanId: span.parent?.padStart(16, "0"),
    name: span.name,
    kind: 2,
    startTimeUnixNano: nanos(span.startMs),
    endTimeUnixNano: nanos(span.startMs + span.durationMs),
    status: { code: span.error ? 2 : 0 },
    attributes: keyValues(span.attributes),
    ...span.otlp,
  };
}
