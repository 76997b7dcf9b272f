import type { ReactNode } from "react";
import type { Spec } from "../api/types";
import { TokenBox } from "../components/TokenBox";
import { useShortcuts } from "../lib/shortcuts";
import { useColumns, useValues } from "./completion";
import { change } from "./edits";
import { DEFAULT_LIMIT, MOST_GROUPS } from "./request";
import * as offer from "./suggest";
import * as syntax from "./syntax";
import type { View } from "./view";

const WHERE_ID = "where";

function parseLimit(text: string): number {
  const limit = Number(text);
  if (!Number.isInteger(limit) || limit < 1 || limit > MOST_GROUPS) throw new RangeError(`The limit is a whole number from 1 to ${MOST_GROUPS}.`);
  return limit;
}

/** Each change runs at once, and Back undoes it. */
export function Builder({ view, onChange }: { view: View; onChange: (spec: Spec) => void }): ReactNode {
  const { spec } = view;
  const columns = useColumns(view);
  const { values, onType } = useValues(view);
  const set = (changes: Spec): void => onChange(change(spec, changes));
  useShortcuts({ "/": () => document.getElementById(WHERE_ID)?.focus() });
  return (
    <section className="builder card" aria-label="Query builder">
      <div className="clauses main">
        <TokenBox
          label="Visualise"
          placeholder="COUNT"
          example="P99(duration_ms), or COUNT where error = true as failed"
          clauses={spec.calculations}
          format={syntax.formatCalculation}
          parse={syntax.parseCalculation}
          suggest={(text) => offer.suggestCalculations(text, columns, values)}
          onType={(text) => onType(offer.filterInCalculation(text) ?? "")}
          onChange={(calculations) => set({ calculations })}
        />
        <TokenBox
          label="Where"
          inputId={WHERE_ID}
          placeholder="All rows"
          example="error = true OR duration_ms > 1.5s. For other spans of the trace: root.name, parent.name, any.error"
          clauses={spec.filters}
          format={syntax.formatFilter}
          parse={syntax.parseFilter}
          suggest={(text) => offer.suggestFilters(text, columns, values)}
          onType={onType}
          onChange={(filters) => set({ filters })}
        />
        <TokenBox
          label="Group by"
          placeholder="Nothing"
          example="A column, or one of another span, such as root.name"
          clauses={spec.breakdowns}
          format={syntax.formatName}
          parse={syntax.parseName}
          suggest={(text) => offer.suggestBreakdowns(text, columns)}
          onChange={(breakdowns) => set({ breakdowns })}
        />
      </div>
      <div className="clauses more">
        <TokenBox
          label="Order by"
          placeholder="Largest first"
          example="A calculation, formula or group, then desc or asc"
          clauses={spec.orders}
          format={syntax.formatOrder}
          parse={(text) => syntax.parseOrder(text, spec)}
          suggest={(text) => offer.suggestOrders(text, spec)}
          onChange={(orders) => set({ orders })}
        />
        <TokenBox
          label="Having"
          placeholder="Any value"
          example="COUNT > 100 keeps the groups with over 100 rows"
          clauses={spec.havings}
          format={syntax.formatHaving}
          parse={(text) => syntax.parseHaving(text, spec)}
          suggest={(text) => offer.suggestHavings(text, spec)}
          onChange={(havings) => set({ havings })}
        />
        <TokenBox
          label="Limit"
          placeholder={String(DEFAULT_LIMIT)}
          example={`The most groups, up to ${MOST_GROUPS}`}
          clauses={spec.limit === undefined ? [] : [spec.limit]}
          format={String}
          parse={parseLimit}
          suggest={(text) => (text ? [] : ["10", "100", "1000"].map((label) => ({ label, text: label, complete: true })))}
          onChange={(limits) => set({ limit: limits.at(-1) })}
        />
        <TokenBox
          label="Formulas"
          placeholder="name = $a / $b"
          example="error rate = $failed / $COUNT. Formulas are shown in place of the calculations."
          clauses={spec.formulas}
          format={syntax.formatExpression}
          parse={syntax.parseExpression}
          suggest={(text) => offer.suggestExpressions(text, offer.calculationNames(spec))}
          onChange={(formulas) => set({ formulas })}
        />
        <TokenBox
          label="Calculated fields"
          placeholder="name = expression"
          example="slow = $duration_ms > 500. Its name then works as a column."
          clauses={spec.calculated_fields}
          format={syntax.formatExpression}
          parse={syntax.parseExpression}
          suggest={(text) => offer.suggestExpressions(text, columns)}
          onChange={(calculated_fields) => set({ calculated_fields })}
        />
      </div>
    </section>
  );
}
