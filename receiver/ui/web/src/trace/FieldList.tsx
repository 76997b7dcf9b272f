import { useState, type ReactNode } from "react";
import type { Spec } from "../api/types";
import { formatNumber, plural } from "../lib/format";
import { equals, queryLink } from "../lib/links";
import type { TimeRange } from "../lib/timeRange";
import type { Field } from "./fields";

/** The query that a field's filter or grouping is added to. */
export interface BaseQuery {
  spec: Spec;
  range: TimeRange;
}

/** Keeps a stored column from being read as a relational field. */
function escaped(column: string): string {
  return /^(self\.)*((root|parent|child|any[23]?|none)\.|is_root$)/.test(column) ? `self.${column}` : column;
}

const longestShown = 400;

function FieldRow({ field: { name, text, type, meaning, stored }, base: { spec, range } }: { field: Field; base: BaseQuery }): ReactNode {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > longestShown;
  const column = stored && escaped(stored.column);
  return (
    <div className="field">
      <dt title={column && column !== name ? `The column ${column}` : undefined}>{name || '""'}</dt>
      <dd>
        <span className={text.length > 100 ? "field-value long" : "field-value"} data-type={type}>{text === "" && type !== "empty" ? '""' : cut ? `${text.slice(0, longestShown)}…` : text}</span>
        {(meaning ?? type !== "string") && <span className="field-type">{meaning ?? type}</span>}
        {cut && <button className="text-button" onClick={() => setWhole(true)}>Show all {plural(text.length, "character")}</button>}
        <span className="field-actions">
          {column !== undefined && stored && (
            <>
              <a aria-label={`Filter by ${name}`} href={queryLink({ range, spec: { ...spec, filters: [...(spec.filters ?? []), equals(column, stored.value)] } })}>Filter</a>
              <a aria-label={`Group by ${name}`} href={queryLink({ range, spec: { ...spec, breakdowns: [column] } })}>Group</a>
            </>
          )}
          <CopyButton label={`Copy ${name}`} text={text} />
        </span>
      </dd>
    </div>
  );
}

/** Browsers offer the clipboard only on HTTPS and localhost. */
export function CopyButton({ label, text }: { label: string; text: string }): ReactNode {
  const [outcome, setOutcome] = useState<string>();
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => setOutcome("Copied"), () => setOutcome("Not copied"));
  return isSecureContext && <button className="text-button" aria-label={label} onClick={copy} onBlur={() => setOutcome(undefined)}>{outcome ?? "Copy"}</button>;
}

export function FieldList({ fields, base }: { fields: Field[]; base: BaseQuery }): ReactNode {
  return <Batched items={fields} wrap={(rows) => <dl className="field-list">{rows}</dl>} each={(field, i) => <FieldRow key={i} field={field} base={base} />} />;
}

const batch = 200;

interface BatchedProps<Item> {
  items: Item[];
  each: (item: Item, index: number) => ReactNode;
  wrap?: (rows: ReactNode) => ReactNode;
}

/** A list that grows on request, since a span may have thousands of fields or events. */
export function Batched<Item>({ items, each, wrap = (rows) => rows }: BatchedProps<Item>): ReactNode {
  const [count, setCount] = useState(batch);
  return (
    <>
      {wrap(items.slice(0, count).map(each))}
      {items.length > count && <button className="more" onClick={() => setCount(2 * count)}>Show more ({formatNumber(items.length - count)} left)</button>}
    </>
  );
}

/** A line that opens. Its content is made only then. */
export function Entry({ summary, open = false, children }: { summary: ReactNode; open?: boolean; children: () => ReactNode }): ReactNode {
  const [opened, setOpened] = useState(open);
  return (
    <details className="entry" open={opened} onToggle={(event) => setOpened(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {opened && children()}
    </details>
  );
}
