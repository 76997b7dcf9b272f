import { useMemo, type ReactNode } from "react";
import { formatNumber, formatPercent } from "../lib/format";
import { equals, queryLink, SPANS_ONLY, traceLink } from "../lib/links";
import { seriesColor } from "../lib/preferences";
import type { TimeRange } from "../lib/timeRange";
import { Batched, Entry, FieldList, type BaseQuery } from "./FieldList";
import { fieldsOfEvent, fieldsOfLink, fieldsOfSpan, type Field } from "./fields";
import { LogCaveats, LogEntry } from "./LogList";
import { attributeOf, textOf } from "./otlp";
import { criticalTime, lengthOf, selfTime } from "./timing";
import { nanosOf, type Span } from "./tree";
import type { Explorer } from "./useExplorer";
import type { Logs } from "./useLogs";
import { flawWordings, formatNanos, formatOffset, nameOf } from "./wording";

interface Props {
  explorer: Explorer;
  span: Span;
  logs: Logs;
  range: TimeRange;
  /** Only the fields that have this text are listed. It outlasts the selection. */
  narrowing: string;
  onNarrow: (text: string) => void;
}

function Section({ title, count, children }: { title: string; count: number; children: ReactNode }): ReactNode {
  return count > 0 && (
    <section aria-label={title}>
      <h3>{title} <span className="muted">{formatNumber(count)}</span></h3>
      {children}
    </section>
  );
}

function failureOf({ otlp }: Span): string {
  const exception = otlp.events?.find((event) => event.name === "exception");
  const cause = attributeOf(exception, "exception.message") ?? attributeOf(otlp, "exception.message") ?? attributeOf(otlp, "error.type");
  return otlp.status?.message ?? (cause ? textOf(cause) : "The span is marked as an error.");
}

export function SpanDetails({ explorer: { trace, path, services, search }, span, logs, range, narrowing, onNarrow }: Props): ReactNode {
  const fields = useMemo(() => fieldsOfSpan(span), [span]);
  const { events = [], links = [], spanId = "" } = span.otlp;
  const ownLogs = logs.bySpan.get(spanId) ?? [];
  // OTLP lets a span come without an id.
  const spansOnly = spanId ? SPANS_ONLY : { column: "duration_ms", op: "exists" };
  const annotations = (type: string): BaseQuery => ({ range, spec: { calculations: [{ op: "COUNT" }], filters: [equals("meta.annotation_type", type)] } });
  const service = fields.resource.find((field) => field.name === "service.name")?.stored;
  const alike = [spansOnly, ...(service ? [equals(service.column, service.value)] : []), equals("name", span.name)];

  const fieldSection = (title: string, all: Field[]): ReactNode => {
    const shown = all.filter(({ name, text }) => `${name}=${text}`.toLowerCase().includes(narrowing.toLowerCase()));
    return <Section title={title} count={shown.length}><FieldList key={span.key} fields={shown} search={search} base={{ range, spec: { filters: [spansOnly] } }} /></Section>;
  };
  const timing = (label: string, nanos: number, of: number, what: string): ReactNode => (
    <div title={of > 0 ? `${formatPercent(nanos / of)} of the ${what}` : undefined}><dt>{label}</dt><dd>{formatNanos(nanos)}</dd></div>
  );

  return (
    <>
      <header className="span-heading">
        <h2>{nameOf(span)}</h2>
        <div className="toolbar">
          <i className="service-key" style={{ background: seriesColor(services.get(span.source.service) ?? 0) }} />
          <span className="truncate spacer">{span.source.service}</span>
          <a href={queryLink({ range, spec: { filters: alike } })}>Spans like this</a>
        </div>
      </header>
      <dl className="span-timings">
        {timing("Duration", lengthOf(span), trace.duration, "trace")}
        {timing("Self time", selfTime(span), lengthOf(span), "span")}
        {timing("Critical path", criticalTime(path, span), trace.duration, "trace")}
        <div><dt>Start</dt><dd>{span.flaws.includes("noStart") ? "unknown" : formatOffset(span.start)}</dd></div>
      </dl>
      {span.failed && <p className="notice error span-failure">{failureOf(span)}</p>}
      {span.flaws.map((flaw) => <p key={flaw} className={flawWordings[flaw].common ? "muted" : "notice"}>{flawWordings[flaw].explain(span)}</p>)}
      <input type="search" aria-label="Find a field" placeholder="Find a field" value={narrowing} onChange={(event) => onNarrow(event.target.value)} />
      {fieldSection("Attributes", fields.own)}
      <Section title="Events" count={events.length}>
        <Batched key={span.key} items={events} each={(event, i) => (
          <Entry key={i} open={event.name === "exception" && events.length < 10} summary={
            <>
              <span className="entry-time">{event.timeUnixNano ? formatOffset(Number(nanosOf(event.timeUnixNano) - trace.origin)) : "no time"}</span>
              <span className="truncate">{event.name ?? "(no name)"}</span>
            </>
          }>
            {() => <FieldList fields={fieldsOfEvent(span, event)} search={search} base={annotations("span_event")} />}
          </Entry>
        )} />
      </Section>
      <Section title="Links" count={links.length}>
        <Batched key={span.key} items={links} each={(link, i) => (
          <div key={i} className="span-link">
            <Entry summary={<span className="truncate mono">{link.traceId ?? "(no trace id)"}</span>}>
              {() => <FieldList fields={fieldsOfLink(span, link)} search={search} base={annotations("link")} />}
            </Entry>
            {link.traceId && <a href={traceLink(link.traceId, { span: link.spanId, range })}>{link.traceId === span.otlp.traceId ? "Go to span" : "Open trace"}</a>}
          </div>
        )} />
      </Section>
      <Section title="Logs" count={ownLogs.length}>
        <Batched key={span.key} items={ownLogs} each={(log, i) => <LogEntry key={i} log={log} trace={trace} range={range} />} />
      </Section>
      <LogCaveats logs={logs} />
      {fieldSection("Span", fields.builtIn)}
      {fieldSection("Resource", fields.resource)}
      {fieldSection("Scope", fields.scope)}
    </>
  );
}
