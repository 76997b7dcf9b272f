import { ALL_DATASETS } from "../api/client";
import type { Condition, Spec, Value } from "../api/types";
import { link, type Params } from "./router";
import { rangeParams, type TimeRange } from "./timeRange";

/** Leaves out span events, links and logs, which have no span id. A span from the Events API need not have a kind. */
export const SPANS_ONLY: Condition = { column: "trace.span_id", op: "exists" };

export const DEFAULT_SPEC = {
  calculations: [{ op: "HEATMAP", column: "duration_ms" }, { op: "COUNT" }],
  filters: [SPANS_ONLY],
} satisfies Spec;

/** A fraction goes as text, which equals that number too. As a number, the version 1.1 would also find "1.10". */
const exactly = (value: Value): Value => (typeof value === "number" && /^-?\d+\.\d+$/.test(String(value)) ? String(value) : value);

/** Keeps the rows that have this value, or with null those that have none. */
export function equals(column: string, value: Value): Condition {
  return value === null ? { column, op: "does-not-exist" } : { column, op: "=", value: exactly(value) };
}

export const differs = (column: string, value: Value): Condition => (value === null ? { column, op: "exists" } : { column, op: "!=", value: exactly(value) });

export const TABS = ["results", "bubbleup", "traces", "rows"] as const;
export type Tab = (typeof TABS)[number];

export interface QueryTarget {
  /** Fields that are left out are those of DEFAULT_SPEC. */
  spec?: Spec;
  range: TimeRange;
  dataset?: string;
  /** What is shown below the charts. */
  tab?: Tab;
}

export function queryLink({ spec, range, dataset, tab }: QueryTarget, more: Params = {}): string {
  const q = spec && JSON.stringify({ ...DEFAULT_SPEC, ...spec });
  return link("/query", { ...rangeParams(range), dataset: dataset === ALL_DATASETS ? undefined : dataset, q, tab, ...more });
}

/** The link to a trace, with one of its spans selected. The range is carried for the pages that follow. */
export function traceLink(traceId: string, { span, range }: { span?: string; range?: TimeRange } = {}): string {
  return link(`/trace/${encodeURIComponent(traceId)}`, { span, ...(range && rangeParams(range)) });
}
