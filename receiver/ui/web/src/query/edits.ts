// Changes to a specification that leave it one that the server takes.
import type { Filter, Spec } from "../api/types";
import { formatFilter, havingLabel, orderLabel, targetsOf } from "./syntax";

export function addFilters(spec: Spec, added: Filter[]): Spec {
  const filters = [...(spec.filters ?? []), ...added];
  return { ...spec, filters: [...new Map(filters.map((filter) => [formatFilter(filter), filter])).values()] };
}

export const addBreakdown = (spec: Spec, column: string): Spec => ({ ...spec, breakdowns: [...new Set([...(spec.breakdowns ?? []), column])] });

/** Applies changes, then drops the orders and havings of what is gone. A formula takes the place of any heatmap, which it cannot go with. */
export function change(old: Spec, changes: Spec): Spec {
  const spec = { ...old, ...changes };
  if (changes.formulas?.length) spec.calculations = spec.calculations?.filter(({ op }) => op !== "HEATMAP");
  const targets = targetsOf(spec, { breakdowns: true });
  return { ...spec, orders: spec.orders?.filter((order) => targets.has(orderLabel(order))), havings: spec.havings?.filter((having) => targets.has(havingLabel(having))) };
}
