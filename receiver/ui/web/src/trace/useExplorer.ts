import { useCallback, useDeferredValue, useLayoutEffect, useMemo, useState } from "react";
import { ancestorsOf, foldedFrom, stepAmong, visibleSpans, withAncestors, withFolded, type Folding } from "./folding";
import { searchSpans } from "./search";
import { criticalPath, lengthOf, type CriticalPath } from "./timing";
import type { Interval, Span, Trace } from "./tree";
import { useEagerParams } from "./useEagerParams";
import { fitted } from "./zoom";

/** How a trace is being looked at. The selection, the search and the zoom are in the URL. */
export interface Explorer {
  trace: Trace;
  path: CriticalPath;
  failures: Span[];
  /** Each service's place among the theme's colours. */
  services: Map<string, number>;
  visible: Span[];

  selected: Span | undefined;
  /** The key in the URL, if the trace has no such span. */
  unknownSpan: string | undefined;
  /** A new object whenever a span is to be scrolled to. */
  revealed: { span: Span } | undefined;
  /** Back skips a selection that is made in passing. */
  select: (span: Span | undefined, options?: { passing?: boolean }) => void;
  /** Selects the next or previous of some spans. */
  step: (among: Span[], direction: 1 | -1) => void;

  folding: Folding;
  fold: (spans: Span[], folded: boolean) => void;
  /** Shows spans down to a depth. */
  foldFrom: (depth: number) => void;
  /** Shows one more level, or one less. */
  deepen: (by: 1 | -1) => void;

  search: string;
  setSearch: (search: string) => void;
  /** Undefined while nothing is sought. */
  matches: Span[] | undefined;
  onlyMatches: boolean;
  setOnlyMatches: (only: boolean) => void;

  view: Interval;
  zoomed: boolean;
  /** Undefined shows the whole trace. */
  zoom: (view: Interval | undefined) => void;

  showsPath: boolean;
  setShowsPath: (shown: boolean) => void;
}

export function useExplorer(trace: Trace): Explorer {
  const [params, setParams] = useEagerParams();
  const [folding, setFolding] = useState(foldedFrom(Infinity));
  const [revealed, setRevealed] = useState<{ span: Span }>();
  const [showsPath, setShowsPath] = useState(true);

  const whole = useMemo(() => ({
    path: criticalPath(trace),
    failures: trace.spans.filter((span) => span.failed),
    services: new Map([...new Set(trace.spans.map((span) => span.source.service))].map((service, i) => [service, i])),
  }), [trace]);

  const selected = params.span ? (trace.byKey.get(params.span) ?? trace.byKey.get(params.span.toLowerCase().padStart(16, "0"))) : undefined;
  const fold = useCallback((spans: Span[], folded: boolean) => setFolding((old) => withFolded(old, spans, folded)), []);
  const reveal = useCallback((span: Span | undefined) => {
    if (span) fold(ancestorsOf(span), false);
    setRevealed(span && { span });
  }, [fold]);
  useLayoutEffect(() => reveal(selected), [reveal, selected]);
  const select = useCallback<Explorer["select"]>((span, { passing = false } = {}) => {
    setParams({ span: span?.key }, { push: !passing });
    reveal(span);
  }, [reveal, setParams]);

  const search = params.search ?? "";
  const sought = useDeferredValue(search.trim());
  const matches = useMemo(() => (sought ? searchSpans(trace, sought) : undefined), [trace, sought]);
  const onlyMatches = params.only === "matches";
  const only = useMemo(
    () => (onlyMatches && matches ? withAncestors(selected ? [selected, ...matches] : matches) : undefined),
    [onlyMatches, matches, selected],
  );
  const visible = useMemo(() => visibleSpans(trace, folding, only), [trace, folding, only]);

  const view = useMemo(() => {
    const [, start = 0, end = trace.duration] = /^(\d{1,20})-(\d{1,20})$/.exec(params.zoom ?? "") ?? [];
    return fitted({ start: Number(start), end: Number(end) }, trace.duration);
  }, [params.zoom, trace]);

  return {
    ...whole, trace, visible, selected, revealed, select, folding, fold, search, matches, onlyMatches, view, showsPath, setShowsPath,
    unknownSpan: selected ? undefined : params.span,
    step(among, direction) {
      const span = stepAmong(among, selected, direction);
      if (span) select(span, { passing: selected !== undefined });
    },
    foldFrom: (depth) => setFolding(foldedFrom(depth)),
    deepen(by) {
      const deepest = visible.reduce((most, span) => Math.max(most, span.depth), 0);
      setFolding(foldedFrom(Math.max(deepest + by, 0)));
    },
    setSearch: (text) => setParams({ search: text || undefined }, { push: !search || !text }),
    setOnlyMatches: (on) => setParams({ only: on ? "matches" : undefined }),
    zoomed: lengthOf(view) < trace.duration,
    zoom(wanted) {
      const next = wanted && fitted(wanted, trace.duration);
      setParams({ zoom: next && lengthOf(next) < trace.duration ? `${next.start}-${next.end}` : undefined });
    },
  };
}
