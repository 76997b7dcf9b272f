import type { ReactNode } from "react";
import { Caveats, ErrorNotice } from "../components/Notices";
import { formatTime } from "../lib/format";
import { equals } from "../lib/links";
import { useZone } from "../lib/preferences";
import type { TimeRange } from "../lib/timeRange";
import { Batched, Entry, FieldList } from "./FieldList";
import { exactTime, fieldOfColumn } from "./fields";
import type { Span, Trace } from "./tree";
import type { Log, Logs } from "./useLogs";
import { formatOffset, nameOf } from "./wording";

interface Props {
  trace: Trace;
  range: TimeRange;
  /** Given where the logs are of several spans. */
  onSelect?: (span: Span) => void;
}

/** The severity number from which a record is an error. */
const errorSeverity = 17;

export function LogEntry({ log: { row, time, spanId }, trace, range, onSelect }: Props & { log: Log }): ReactNode {
  const { body, name, message, severity, severity_text: severityText, severity_code: code } = row.data;
  const zone = useZone();
  const span = trace.byKey.get(spanId);
  const level = severity === "unspecified" ? severityText : severity;
  const summary = (
    <>
      <span className="entry-time">{trace.spans.length > 0 ? formatOffset(Number(time - trace.origin)) : formatTime(Number(time / 1_000_000n), zone, { millis: true })}</span>
      {level !== undefined && <span className={Number(code) >= errorSeverity ? "badge failed" : "badge"}>{level}</span>}
      <span className="truncate">{String(body ?? message ?? name ?? "(no body)").slice(0, 300)}</span>
    </>
  );
  return (
    <Entry summary={summary}>
      {() => (
        <>
          {span && onSelect && <button className="text-button" onClick={() => onSelect(span)}>Go to its span, {nameOf(span)}</button>}
          <FieldList
            base={{ range, spec: { calculations: [{ op: "COUNT" }], filters: row.data["meta.signal_type"] === "log" ? [equals("meta.signal_type", "log")] : [] } }}
            fields={[
              { name: "time", text: exactTime(time), type: "string" },
              ...Object.keys(row.data).sort().map((column) => fieldOfColumn(column, row.data[column] ?? "")),
            ]}
          />
        </>
      )}
    </Entry>
  );
}

/** Says what the loaded logs lack. */
export function LogCaveats({ logs }: { logs: Logs }): ReactNode {
  return (
    <>
      <ErrorNotice error={logs.error && new Error(`The trace's logs cannot be read: ${logs.error.message}`)} />
      <Caveats reply={logs} />
      {logs.loadMore && <button className="more" disabled={logs.loading} onClick={logs.loadMore}>Load the trace's later logs</button>}
    </>
  );
}

export function LogList({ logs, ...props }: Props & { logs: Logs }): ReactNode {
  return (
    <>
      {logs.list.length === 0 && !logs.error && <p className="empty">{logs.loading ? "Loading logs…" : "No log record has this trace's id."}</p>}
      <div><Batched items={logs.list} each={(log, i) => <LogEntry key={i} log={log} {...props} />} /></div>
      <LogCaveats logs={logs} />
    </>
  );
}
