import { spanKinds, textOf, type Attributed } from "./otlp";
import { lengthOf } from "./timing";
import type { Source, Span, Trace } from "./tree";

const nanosIn: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, m: 60e9, min: 60e9, h: 3600e9 };

/**
 * Gives the spans that meet every term, in the trace's order. A term is a word or a "quoted phrase", sought in any case
 * in the span's fields, which read as key=value; or a bound on the duration, such as >100ms.
 */
export function searchSpans(trace: Trace, search: string): Span[] {
  const tests = termsOf(search).map(testOf);
  return tests.length === 0 ? [] : trace.spans.filter((span) => tests.every((test) => test(span)));
}

/** Whether a field is a reason that a search found its span. */
export function explainsMatch(search: string, name: string, text: string): boolean {
  return termsOf(search).flatMap(readingsOf).some((reading) => `${name}=${text}`.toLowerCase().includes(reading));
}

function termsOf(search: string): string[] {
  return (search.toLowerCase().match(/(?:"[^"]*"?|[^\s"])+/g) ?? []).filter((term) => /[^"]/.test(term));
}

/** Quotes may also be part of what is sought, as in pasted JSON. */
function readingsOf(term: string): string[] {
  return [...new Set([term.replaceAll('"', ""), term])];
}

function testOf(term: string): (span: Span) => boolean {
  const [, sign, amount, unit = ""] = /^([<>])(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|min|m|h)$/.exec(term) ?? [];
  const bound = Number(amount) * (nanosIn[unit] ?? 0);
  if (sign) return (span) => (sign === ">" ? lengthOf(span) > bound : lengthOf(span) < bound);
  const readings = readingsOf(term);
  return (span) => readings.some((text) => remembered(span.source, sourceLines).includes(text) || remembered(span, spanLines).includes(text));
}

const texts = new WeakMap<Span | Source, string>();

function remembered<Owner extends Span | Source>(owner: Owner, linesOf: (owner: Owner) => string[]): string {
  let text = texts.get(owner);
  if (text === undefined) texts.set(owner, (text = linesOf(owner).join("\n").toLowerCase()));
  return text;
}

function attributeLines(owner: Attributed | undefined): string[] {
  return owner?.attributes?.map(({ key = "", value = {} }) => `${key}=${textOf(value)}`) ?? [];
}

function sourceLines({ service, resource, scope }: Source): string[] {
  return [service, scope.scope?.name ?? "", ...attributeLines(resource.resource), ...attributeLines(scope.scope)];
}

function spanLines({ name, otlp, failed }: Span): string[] {
  const lines = [name, otlp.spanId ?? "", otlp.status?.message ?? "", ...attributeLines(otlp)];
  if (failed) lines.push("error=true");
  if (otlp.kind) lines.push(`span.kind=${spanKinds[otlp.kind] ?? ""}`);
  for (const event of otlp.events ?? []) lines.push(event.name ?? "", ...attributeLines(event));
  for (const link of otlp.links ?? []) lines.push(link.traceId ?? "", ...attributeLines(link));
  return lines;
}
