import type { OtlpSpan } from "./otlp";
import { buildTrace, type Span, type Trace } from "./tree";

/** Beyond 2^53, where a float would lose the nanoseconds. */
export const epoch = 1_767_366_000_000_000_001n;

/** A span for tests, named after its id, with times in nanoseconds since the epoch above. */
export type Sketch = [id: string, parent: string, start: number, end: number, more?: OtlpSpan & { service?: string }];

export function traceOf(sketches: Sketch[]): Trace {
  return buildTrace(
    sketches.map(([id, parent, start, end, { service = "web", ...more } = {}]) => ({
      resource: { attributes: [{ key: "service.name", value: { stringValue: service } }] },
      scopeSpans: [{
        spans: [{
          spanId: id, name: id, ...(parent && { parentSpanId: parent }),
          startTimeUnixNano: String(epoch + BigInt(start)), endTimeUnixNano: String(epoch + BigInt(end)), ...more,
        }],
      }],
    })),
  );
}

export function spanOf(trace: Trace, key: string): Span {
  const span = trace.byKey.get(key);
  if (!span) throw new Error(`the trace has no span ${key}`);
  return span;
}

export function keysOf(spans: Span[]): string[] {
  return spans.map((span) => span.key);
}

/** Traces with ids that repeat, parents that are missing or form cycles, and times in any order. */
export function randomSketches(seed: number): Sketch[] {
  let state = seed + 1;
  const below = (bound: number): number => (state = (state * 48271) % 2147483647) % bound;
  return Array.from({ length: 1 + below(30) }, (_, i): Sketch => {
    const start = below(60);
    return [`s${below(5) ? i : below(30)}`, below(8) ? `s${below(i + 3)}` : "", start, start + below(50) - 3, { kind: below(6) }];
  });
}
