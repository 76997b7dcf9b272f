import { ALL_DATASETS } from "../api/client";
import type { Filter } from "../api/types";
import { SPANS_ONLY } from "../lib/links";
import { lengthOf, type TimeRange } from "../lib/timeRange";
import { MOST_GROUPS } from "../query/request";
import type { Question } from "../query/view";

export const SERVICE = "service.name";
export const FAILED: Filter = { column: "error", op: "=", value: true };

/** A request is a span by which work enters a service. */
export const REQUESTS: Filter[] = [
  SPANS_ONLY,
  { filter_combination: "OR", filters: [{ column: "span.kind", op: "in", value: ["server", "consumer"] }, { column: "is_root", op: "=", value: true }] },
];

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];
const MOST_BUCKETS = 90;

export function servicesQuestion(range: TimeRange): Question {
  const percentiles = ["P50", "P95", "P99"].map((op) => ({ op, column: "duration_ms" }));
  return {
    dataset: ALL_DATASETS,
    spec: {
      calculations: [{ op: "COUNT", name: "Requests" }, { op: "COUNT", name: "Errors", filters: [FAILED] }, ...percentiles],
      filters: REQUESTS,
      breakdowns: [SERVICE],
      granularity: STEPS.find((step) => lengthOf(range) <= step * MOST_BUCKETS),
      limit: MOST_GROUPS,
    },
  };
}
