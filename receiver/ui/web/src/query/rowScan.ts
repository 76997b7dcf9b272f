import { scanPath } from "../api/client";
import type { Filter, Row, Value } from "../api/types";
import type { Scan } from "../api/useScan";
import { traceLink } from "../lib/links";
import type { TimeRange } from "../lib/timeRange";
import { type Exploring, TRACE_ID } from "./exploring";
import { rowsBehind } from "./request";
import { valueAt } from "./series";
import type { View } from "./view";

/** Asks for the rows behind the answer, or the selected ones if there is a selection. */
export function rowScan({ view, answer }: Exploring, sort: View["sort"], limit: number, more: Filter[] = []): Scan<null> {
  const behind = rowsBehind(answer, view.selection);
  return { path: scanPath("rows", answer.asked.dataset), body: { ...behind, filters: [...(behind.filters ?? []), ...more], orders: sort && [sort], limit }, asked: null };
}

/** The link to a row's span, or to the span that its event or log belongs to. */
export function spanLink({ data }: Row, range: TimeRange): string | undefined {
  const text = (value: Value): string | undefined => (value === null ? undefined : String(value));
  const trace = text(valueAt(data, TRACE_ID));
  return trace && traceLink(trace, { span: text(valueAt(data, "trace.span_id") ?? valueAt(data, "trace.parent_id")), range });
}
