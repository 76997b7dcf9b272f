import type { Span, Trace } from "./tree";

/** Which spans hide their children: those from a depth on, but for the exceptions. */
export interface Folding {
  depth: number;
  exceptions: ReadonlySet<Span>;
}

export function foldedFrom(depth: number): Folding {
  return { depth, exceptions: new Set() };
}

export function isFolded(folding: Folding, span: Span): boolean {
  return span.descendants > 0 && span.depth >= folding.depth !== folding.exceptions.has(span);
}

/** Folds or unfolds some spans. It gives the same object if nothing changes. */
export function withFolded(folding: Folding, spans: Span[], folded: boolean): Folding {
  const changed = spans.filter((span) => span.descendants > 0 && isFolded(folding, span) !== folded);
  if (changed.length === 0) return folding;
  const exceptions = new Set(folding.exceptions);
  for (const span of changed) if (!exceptions.delete(span)) exceptions.add(span);
  return { depth: folding.depth, exceptions };
}

/** From the parent upwards. */
export function ancestorsOf(span: Span): Span[] {
  const ancestors: Span[] = [];
  for (let above = span.parent; above; above = above.parent) ancestors.push(above);
  return ancestors;
}

export function subtreeOf(trace: Trace, span: Span): Span[] {
  return trace.spans.slice(span.index, span.index + span.descendants + 1);
}

export function withAncestors(spans: Span[]): Set<Span> {
  const all = new Set<Span>();
  for (const from of spans) {
    for (let span: Span | undefined = from; span && !all.has(span); span = span.parent) all.add(span);
  }
  return all;
}

/** The spans that have a row. If only is given, it must have the ancestors of each of its spans. */
export function visibleSpans(trace: Trace, folding: Folding, only?: ReadonlySet<Span>): Span[] {
  const visible: Span[] = [];
  for (let span = trace.spans[0]; span; ) {
    const shown = only?.has(span) ?? true;
    if (shown) visible.push(span);
    span = trace.spans[span.index + 1 + (shown && !isFolded(folding, span) ? 0 : span.descendants)];
  }
  return visible;
}

/** How many of some spans, which are in the trace's order, come before an index. */
export function countBefore(spans: Span[], index: number): number {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((spans[middle]?.index ?? index) < index) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function countBelow(spans: Span[], span: Span): number {
  return countBefore(spans, span.index + span.descendants + 1) - countBefore(spans, span.index + 1);
}

/** The one of some spans that follows or precedes another, going round at the ends. */
export function stepAmong(spans: Span[], from: Span | undefined, direction: 1 | -1): Span | undefined {
  if (direction === 1) return spans[from ? countBefore(spans, from.index + 1) : 0] ?? spans[0];
  return spans.at((from ? countBefore(spans, from.index) : 0) - 1);
}
