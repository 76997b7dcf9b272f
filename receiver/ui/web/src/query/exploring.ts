import type { Filter, Value } from "../api/types";
import type { MenuItem } from "../components/Popover";
import { differs, equals, traceLink } from "../lib/links";
import { navigate } from "../lib/router";
import { addBreakdown, addFilters } from "./edits";
import type { QueryAnswer } from "./request";
import { isFilterable } from "./series";
import { RELATION } from "./suggest";
import { formatFilter } from "./syntax";
import type { View } from "./view";

/** What each panel below the charts is given. */
export interface Exploring {
  view: View;
  answer: QueryAnswer;
  go: (changes: Partial<View>) => void;
  /** Goes on with the range fixed at the answer's, so that a selection within it means the same tomorrow. */
  goPinned: (changes: Partial<View>) => void;
}

export const TRACE_ID = "trace.trace_id";

export function filterItem({ view, go }: Exploring, label: string, filters: Filter[]): MenuItem {
  return { label, detail: formatFilter({ filters }), action: () => go({ spec: addFilters(view.spec, filters) }) };
}

export function groupItem({ view, go }: Exploring, column: string): MenuItem[] {
  return view.spec.breakdowns?.includes(column) ? [] : [{ label: "Group by", detail: column, action: () => go({ spec: addBreakdown(view.spec, column), tab: "results" }) }];
}

/** What can be done with a column's value, wherever it is shown. */
export function valueItems(exploring: Exploring, column: string, value: Value): MenuItem[] {
  const opening = column === TRACE_ID && value !== null ? [{ label: "Open the trace", action: () => navigate(traceLink(String(value), { range: exploring.view.range })) }] : [];
  const keeping = isFilterable(column, value) ? [filterItem(exploring, "Show only", [equals(column, value)])] : [];
  const leaving = value !== null && RELATION.test(column) ? "Leave out this, and rows with no such span" : "Leave out"; // every filter needs the related span
  return [...opening, ...keeping, filterItem(exploring, leaving, [differs(column, value)]), ...groupItem(exploring, column)];
}
