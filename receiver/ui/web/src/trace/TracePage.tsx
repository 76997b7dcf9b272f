import "./trace.css";
import "./waterfall.css";
import "./panel.css";
import { useQueryClient } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Caveats, ErrorNotice } from "../components/Notices";
import { useTitle } from "../lib/router";
import { resolveRange, useTimeRange, type TimeRange } from "../lib/timeRange";
import { LogList } from "./LogList";
import { TraceView } from "./TraceView";
import { useLogs } from "./useLogs";
import { normalizeTraceId, useTrace } from "./useTrace";

export function TracePage({ traceId }: { traceId: string }): ReactNode {
  const id = normalizeTraceId(traceId);
  if (id) return <TraceLoader id={id} />;
  return (
    <Message title="This is not a trace id">
      <code>{traceId.slice(0, 200)}</code>
      <p>A trace id is 1 to 32 hex digits, or a UUID.</p>
    </Message>
  );
}

function Message({ title, children }: { title: string; children: ReactNode }): ReactNode {
  useTitle(title);
  return <div className="empty trace-message" role="status"><h2>{title}</h2>{children}</div>;
}

/** The seconds that a query shows before and after a trace that lies outside the shared range. */
const margin = 900;

/** The range for queries that start from a trace: the shared one if it has the trace. */
function rangeAround(shared: TimeRange, origin: bigint, duration: number): TimeRange {
  const first = Number(origin / 1_000_000_000n);
  const last = first + Math.ceil(duration / 1e9);
  const { start, end } = resolveRange(shared);
  return start <= first && last < end ? shared : { start: Math.max(first - margin, 0), end: last + margin };
}

function TraceLoader({ id }: { id: string }): ReactNode {
  const { data: fetched, error, isFetching } = useTrace(id);
  const logs = useLogs(id);
  const shared = useTimeRange();
  const client = useQueryClient();
  const reload = (label: string): ReactNode => (
    <button aria-busy={isFetching} onClick={() => void client.refetchQueries({ queryKey: ["trace", id] })}>{label}</button>
  );

  if (error) return <Message title="The trace cannot be shown"><ErrorNotice error={error} />{reload("Try again")}</Message>;
  if (!fetched) return <Message title="Loading the trace…"><code>{id}</code></Message>;
  const { trace, missing } = fetched;
  if (trace.spans.length > 0) {
    return <TraceView id={id} fetched={fetched} logs={logs} range={rangeAround(shared, trace.origin, trace.duration)}>{reload("Reload")}</TraceView>;
  }
  const [first] = logs.list;
  return (
    <div className="page">
      <Caveats reply={fetched} />
      <Message title={missing?.length ? "No span of this trace is in what could be read" : "No span has this trace id"}>
        <code>{id}</code>
        {!missing?.length && <p>Its spans may not have arrived yet, or were sampled out, or have expired. All that is retained was searched.</p>}
        {reload("Look again")}
      </Message>
      {first && (
        <section className="card lone-logs" aria-label="Logs">
          <h2>Logs with this trace id</h2>
          <LogList logs={logs} trace={trace} range={rangeAround(shared, first.time, 0)} />
        </section>
      )}
    </div>
  );
}
