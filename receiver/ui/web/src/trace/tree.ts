import { attributeOf, errorStatus, textOf, type OtlpSpan, type ResourceSpans, type ScopeSpans } from "./otlp";

/** Nanoseconds since the trace's origin. */
export interface Interval {
  start: number;
  end: number;
}

export type Flaw = "orphan" | "cycle" | "duplicate" | "extraRoot" | "noStart" | "invalidDuration" | "zeroDuration" | "early" | "late";

/** What the spans of one scope of one resource share. */
export interface Source {
  service: string;
  resource: ResourceSpans;
  scope: ScopeSpans;
}

export interface Span extends Interval {
  /** Its place in Trace.spans. */
  index: number;
  /** Names it in a URL: its id, with ~2, ~3… for the later spans that have the same. */
  key: string;
  name: string;
  otlp: OtlpSpan;
  source: Source;
  parent: Span | undefined;
  /** In order of start. */
  children: Span[];
  /** Its place among its parent's children, or among the roots. */
  position: number;
  depth: number;
  /** How many spans lie below it. They follow it directly in Trace.spans. */
  descendants: number;
  failed: boolean;
  failedBelow: number;
  flaws: Flaw[];
}

export interface Trace {
  /** Depth first, as they are drawn. */
  spans: Span[];
  /** The spans at depth 0: true roots, orphans, and the first of each cycle. */
  roots: Span[];
  byKey: Map<string, Span>;
  /** The earliest start, in nanoseconds since 1970. */
  origin: bigint;
  duration: number;
  maxDepth: number;
}

/** Arranges any spans as a forest in which each appears once. Nothing here recurses, since a trace may be one long chain. */
export function buildTrace(resources: ResourceSpans[]): Trace {
  const { spans: byStart, origin } = readSpans(resources);
  const byKey = assignKeys(byStart);
  findParents(byStart, byKey);
  breakCycles(byStart);
  const roots: Span[] = [];
  for (const span of byStart) span.position = (span.parent?.children ?? roots).push(span) - 1;
  const spans = depthFirst(roots);
  for (const root of roots.filter((span) => !span.otlp.parentSpanId).slice(1)) root.flaws.push("extraRoot");

  let duration = 0;
  let maxDepth = 0;
  for (const span of spans) {
    placeInParent(span);
    duration = Math.max(duration, span.end);
    maxDepth = Math.max(maxDepth, span.depth);
  }
  for (const { parent, descendants, failed, failedBelow } of spans.toReversed()) {
    if (!parent) continue;
    parent.descendants += descendants + 1;
    parent.failedBelow += failedBelow + Number(failed);
  }
  return { spans, roots, byKey, origin, duration, maxDepth };
}

export function nanosOf(text: string | undefined): bigint {
  return BigInt(text ?? 0);
}

/** An end this soon after 1970, on a span without a start, is its duration: converters write it so. */
const longestBareDuration = 86_400e9;

/** Gives the spans in order of start, and in one order however they arrived, so that keys stay the same. */
function readSpans(resources: ResourceSpans[]): { spans: Span[]; origin: bigint } {
  const read: { otlp: OtlpSpan; source: Source; start: bigint }[] = [];
  let earliest: bigint | undefined;
  for (const resource of resources) {
    const service = textOf(attributeOf(resource.resource, "service.name") ?? {}) || "unknown_service";
    for (const scope of resource.scopeSpans ?? []) {
      const source = { service, resource, scope };
      for (const otlp of scope.spans ?? []) {
        const start = nanosOf(otlp.startTimeUnixNano);
        if (start > 0n && (earliest === undefined || start < earliest)) earliest = start;
        read.push({ otlp, source, start });
      }
    }
  }
  const origin = earliest ?? 0n;
  const spans = read.map(({ otlp, source, start: stamp }): Span => {
    const flaws: Flaw[] = [];
    let length = Number(nanosOf(otlp.endTimeUnixNano) - stamp);
    if (stamp === 0n) flaws.push("noStart");
    else if (length <= 0) flaws.push(length < 0 ? "invalidDuration" : "zeroDuration");
    if (length < 0 || (stamp === 0n && length > longestBareDuration)) length = 0;
    const start = stamp === 0n ? 0 : Number(stamp - origin);
    return {
      index: 0, key: "", name: otlp.name ?? "", otlp, source, start, end: start + length,
      parent: undefined, children: [], position: 0, depth: 0, descendants: 0,
      failed: hasFailed(otlp), failedBelow: 0, flaws,
    };
  });
  const identity = (span: Span): string => `${span.otlp.spanId ?? ""} ${span.source.service} ${span.name}`;
  spans.sort((a, b) => a.start - b.start || b.end - a.end || (identity(a) < identity(b) ? -1 : 1));
  spans.forEach((span, index) => (span.index = index));
  return { spans, origin };
}

/** Agrees with the filter `error = true`, which also finds an attribute of that name. */
function hasFailed(span: OtlpSpan): boolean {
  return span.status?.code === errorStatus || textOf(attributeOf(span, "error") ?? {}) === "true";
}

function assignKeys(spans: Span[]): Map<string, Span> {
  const byKey = new Map<string, Span>();
  const repeats = new Map<string, number>();
  for (const span of spans) {
    const id = span.otlp.spanId ?? "";
    const first = byKey.get(id);
    span.key = id;
    if (first ?? !id) {
      const count = (repeats.get(id) ?? Number(Boolean(first))) + 1;
      repeats.set(id, count);
      span.key = `${id}~${count}`;
      if (first) span.flaws.push("duplicate");
      if (first && count === 2) first.flaws.push("duplicate");
    }
    byKey.set(span.key, span);
  }
  return byKey;
}

/** Of several spans with the parent's id, a child takes the last that started before it, and one of its own service first. */
function findParents(byStart: Span[], byKey: Map<string, Span>): void {
  const latest = new Map<string, Span>();
  for (const span of byStart) {
    const { spanId = "", parentSpanId } = span.otlp;
    if (parentSpanId) {
      const first = byKey.get(parentSpanId);
      span.parent = first?.flaws.includes("duplicate")
        ? (latest.get(`${parentSpanId} ${span.source.service}`) ?? latest.get(parentSpanId) ?? first)
        : first;
      if (!span.parent) span.flaws.push("orphan");
    }
    if (span.flaws.includes("duplicate")) latest.set(spanId, span).set(`${spanId} ${span.source.service}`, span);
  }
}

/** Makes the earliest span of each cycle a root. */
function breakCycles(byStart: Span[]): void {
  const reachedBy = new Int32Array(byStart.length).fill(-1);
  for (const from of byStart) {
    let span: Span | undefined = from;
    for (; span && reachedBy[span.index] === -1; span = span.parent) reachedBy[span.index] = from.index;
    if (!span || reachedBy[span.index] !== from.index) continue;
    let earliest = span;
    for (let member = span.parent; member && member !== span; member = member.parent) {
      if (member.index < earliest.index) earliest = member;
    }
    earliest.parent = undefined;
    earliest.flaws.push("cycle");
  }
}

function depthFirst(roots: Span[]): Span[] {
  const spans: Span[] = [];
  const pending = roots.toReversed();
  for (let span = pending.pop(); span; span = pending.pop()) {
    span.index = spans.push(span) - 1;
    span.depth = span.parent ? span.parent.depth + 1 : 0;
    for (const child of span.children.toReversed()) pending.push(child);
  }
  return spans;
}

/** Moves a span without a start to its parent's, and notes one that does not lie within its parent. */
function placeInParent(span: Span): void {
  const { parent } = span;
  if (!parent) return;
  if (span.flaws.includes("noStart")) {
    span.start += parent.start;
    span.end += parent.start;
  } else if (!parent.flaws.includes("noStart")) {
    if (span.start < parent.start) span.flaws.push("early");
    if (span.end > parent.end && !parent.flaws.includes("invalidDuration")) span.flaws.push("late");
  }
}
