import { consumerKind } from "./otlp";
import type { Interval, Span, Trace } from "./tree";

export function lengthOf({ start, end }: Interval): number {
  return end - start;
}

/** A span without a start is drawn at a guess, so it explains none of its parent's time. */
function isTimed(span: Span): boolean {
  return !span.flaws.includes("noStart");
}

/** The time in which a span ran and none of its children did. */
export function selfTime(span: Span): number {
  let self = lengthOf(span);
  let coveredTo = span.start;
  for (const child of span.children) {
    const end = Math.min(child.end, span.end);
    if (end <= coveredTo || !isTimed(child)) continue;
    self -= Math.max(0, end - Math.max(child.start, coveredTo));
    coveredTo = end;
  }
  return self;
}

/** The stretch in which the critical path runs through a span or below it. */
export interface CriticalPart extends Interval {
  /** Where it runs through the span itself, in order of time. */
  own: Interval[];
}

export type CriticalPath = Map<Span, CriticalPart>;

/**
 * Finds, for each moment, the one span that the trace was waiting for. From a span's end backwards, that is the child
 * that ended last, then whichever ran last before that child began, and the span itself in between.
 * A child counts only within its parent, and a consumer that outlasts its parent was not waited for.
 */
export function criticalPath(trace: Trace): CriticalPath {
  const path: CriticalPath = new Map();
  const share = (within: Interval, candidates: Span[]): Interval[] => {
    const gaps: Interval[] = [];
    let cursor = within.end;
    for (const span of candidates.filter(isAwaited).sort((a, b) => b.end - a.end)) {
      const start = Math.max(span.start, within.start);
      const end = Math.min(span.end, cursor);
      if (end <= start) continue;
      if (end < cursor) gaps.push({ start: end, end: cursor });
      path.set(span, { start, end, own: [] });
      cursor = start;
    }
    if (within.start < cursor) gaps.push({ start: within.start, end: cursor });
    return gaps.reverse();
  };
  share({ start: 0, end: trace.duration }, trace.roots);
  // A Map's iterator also visits the entries that are added on the way.
  for (const [span, part] of path) part.own = share(part, span.children);
  return path;
}

function isAwaited(span: Span): boolean {
  return isTimed(span) && !(span.otlp.kind === consumerKind && span.flaws.includes("late"));
}

export function criticalTime(path: CriticalPath, span: Span): number {
  return path.get(span)?.own.reduce((sum, part) => sum + lengthOf(part), 0) ?? 0;
}

/** The spans of one service that have one name. */
export interface Operation {
  count: number;
  self: number;
  critical: number;
  /** The one with the most time on the critical path, or else the most self time. */
  heaviest: Span;
}

/** Sums time by operation. Those with the most of the critical path come first. */
export function operationsOf(trace: Trace, path: CriticalPath): Operation[] {
  const operations = new Map<string, Operation & { most: [critical: number, self: number] }>();
  for (const span of trace.spans) {
    const key = `${span.source.service.length} ${span.source.service}${span.name}`;
    const operation = operations.get(key) ?? { count: 0, self: 0, critical: 0, heaviest: span, most: [0, 0] };
    const [critical, self] = [criticalTime(path, span), selfTime(span)];
    operation.count++;
    operation.self += self;
    operation.critical += critical;
    if ((critical - operation.most[0] || self - operation.most[1]) > 0) {
      operation.heaviest = span;
      operation.most = [critical, self];
    }
    operations.set(key, operation);
  }
  return [...operations.values()].sort((a, b) => b.critical - a.critical || b.self - a.self);
}
