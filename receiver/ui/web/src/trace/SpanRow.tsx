import { memo, type CSSProperties, type MouseEvent, type ReactNode } from "react";
import { formatCompact, plural } from "../lib/format";
import { seriesColor } from "../lib/preferences";
import { subtreeOf } from "./folding";
import { longestLabel, SpanName } from "./SpanName";
import { placed } from "./Timeline";
import { lengthOf, selfTime, type CriticalPart } from "./timing";
import { nanosOf, type Interval, type Span, type Trace } from "./tree";
import type { Explorer } from "./useExplorer";
import type { Log } from "./useLogs";
import { flawWordings, formatNanos, formatOffset, nameOf } from "./wording";
import { marksOf, shareOf } from "./zoom";

export const rowHeight = 24;

/** Past this depth the indent starts again from the left, and rows say how deep they are. */
export const indentLevels = 36;

export const rowId = (span: Span): string => `span-${span.index}`;

interface Props extends Pick<Explorer, "select" | "fold" | "view"> {
  trace: Trace;
  span: Span;
  row: number;
  color: number;
  folded: boolean;
  selected: boolean;
  /** Undefined while nothing is sought. */
  matched: boolean | undefined;
  hiddenMatches: number;
  critical: CriticalPart | undefined;
  logs: Log[] | undefined;
}

export const SpanRow = memo(function SpanRow(props: Props): ReactNode {
  const { trace, span, row, color, folded, selected, matched, hiddenMatches, critical, select, fold } = props;
  const { service } = span.source;
  const [duration, self] = [formatNanos(lengthOf(span)), formatNanos(selfTime(span))];
  const hiddenFailures = folded ? span.failedBelow : 0;
  const flaws = span.flaws.filter((flaw) => !flawWordings[flaw].common);
  const title = `${service.slice(0, longestLabel)}: ${nameOf(span).slice(0, longestLabel)}`;
  const description = [
    title, duration, `self ${self}`, `at ${formatOffset(span.start)}`, span.failed && "error", matched && "match",
    critical && "on the critical path", hiddenFailures > 0 && `${plural(hiddenFailures, "error")} below`, ...span.flaws.map((flaw) => flawWordings[flaw].summary),
  ].filter(Boolean).join(", ");
  const toggle = (event: MouseEvent): void => {
    event.stopPropagation();
    fold(event.altKey ? subtreeOf(trace, span) : [span], !folded);
  };

  return (
    <div
      id={rowId(span)} className="span-row" role="treeitem" aria-label={description} aria-selected={selected}
      aria-level={span.depth + 1} aria-posinset={span.position + 1} aria-setsize={(span.parent?.children ?? trace.roots).length}
      aria-expanded={span.descendants > 0 ? !folded : undefined} data-matched={matched} data-failed={span.failed || undefined}
      style={{ top: row * rowHeight, height: rowHeight, "--service": seriesColor(color), "--level": span.depth % indentLevels } as CSSProperties}
      onClick={() => select(span)}
    >
      <div className="span-label" title={title}>
        <span className="span-indent" />
        <span className="span-toggle" onClick={span.descendants > 0 ? toggle : undefined} />
        {span.depth >= indentLevels && <span className="badge" title="Depth">↳{span.depth + 1}</span>}
        {span.failed && <span className="error-mark" title="Error">!</span>}
        {flaws.length > 0 && <span className="flaw-mark" title={flaws.map((flaw) => flawWordings[flaw].explain(span)).join("\n")}>?</span>}
        {service !== span.parent?.source.service && <span className="span-service truncate">{service.slice(0, longestLabel)}</span>}
        <SpanName span={span} />
        {span.otlp.links && <span className="badge" title={plural(span.otlp.links.length, "link")}>↗</span>}
        {folded && <span className="badge" title={`${plural(span.descendants, "span")} below`}>+{formatCompact(span.descendants)}</span>}
        {hiddenFailures > 0 && <span className="badge failed" title={`${plural(hiddenFailures, "error")} below`}>! {formatCompact(hiddenFailures)}</span>}
        {hiddenMatches > 0 && <span className="badge matched" title="Matches below">{formatCompact(hiddenMatches)}</span>}
      </div>
      <div className="number">{duration}</div>
      <div className="number muted">{self}</div>
      <Track {...props} title={description} />
    </div>
  );
});

function Track({ trace, span, view, folded, critical, logs = [], title }: Props & { title: string }): ReactNode {
  const draw = (className: string, intervals: Interval[]): ReactNode =>
    marksOf(intervals, view).map((mark, i) => <i key={i} className={className} style={placed(mark)} />);
  const moments = (times: bigint[]): Interval[] =>
    times.map((time) => Number(time - trace.origin)).sort((a, b) => a - b).map((time) => ({ start: time, end: time }));
  return (
    <div className="span-track" title={title}>
      {draw("span-bar", [span])}
      {critical && draw("span-critical", folded ? [critical] : critical.own)}
      {draw("span-event", moments((span.otlp.events ?? []).map((event) => nanosOf(event.timeUnixNano))))}
      {draw("span-log", moments(logs.map((log) => log.time)))}
      {shareOf(view, span.end) < 0 && <span className="span-outside">‹</span>}
      {shareOf(view, span.start) > 1 && <span className="span-outside after">›</span>}
    </div>
  );
}
