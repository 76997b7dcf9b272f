import { Fragment, useState, type ReactNode } from "react";
import type { Spec } from "../api/types";
import { formatNumber, plural } from "../lib/format";
import { equals, queryLink } from "../lib/links";
import type { TimeRange } from "../lib/timeRange";
import { queryName } from "../query/suggest";
import type { Field } from "./fields";
import { explainsMatch } from "./search";

/** The query that a field's filter or grouping is added to. */
export interface BaseQuery {
  spec: Spec;
  range: TimeRange;
}

const longestShown = 400;

const icons = {
  filter: "M2.5 3h11L9.3 8.3v4l-2.6 1.2V8.3z",
  group: "M2.5 3.5h11M2.5 8h7.5M2.5 12.5h4",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  done: "m3 8.5 3.2 3.2L13 4.5",
};

const icon = (name: keyof typeof icons): ReactNode => <svg className="icon" viewBox="0 0 16 16" aria-hidden><path d={icons[name]} /></svg>;

interface ListProps {
  base: BaseQuery;
  /** The fields that this search finds are marked. */
  search?: string;
}

function FieldRow({ field: { name, text, type, meaning, stored }, base: { spec, range }, search = "" }: ListProps & { field: Field }): ReactNode {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > longestShown;
  const column = stored && queryName(stored.column);
  return (
    <div className="field" data-matched={explainsMatch(search, name, text) || undefined}>
      <dt title={column && column !== name ? `The column ${column}` : undefined}>
        {(name || '""').split(/(?<=[._])/).map((part, i) => <Fragment key={i}>{part}<wbr /></Fragment>)}
      </dt>
      <dd>
        <span className={text.length > 100 ? "field-value long" : "field-value"} data-type={type} data-one-word={!/\s/.test(text)}>{text === "" && type !== "empty" ? '""' : cut ? `${text.slice(0, longestShown)}…` : text}</span>
        {(meaning ?? type !== "string") && <span className="field-type">{meaning ?? type}</span>}
        {cut && <button className="text-button" onClick={() => setWhole(true)}>Show all {plural(text.length, "character")}</button>}
        <span className="field-actions">
          {column !== undefined && stored && (
            <>
              <a aria-label={`Filter by ${name}`} title="Query: filter by this value" href={queryLink({ range, spec: { ...spec, filters: [...(spec.filters ?? []), equals(column, stored.value)] } })}>{icon("filter")}</a>
              <a aria-label={`Group by ${name}`} title="Query: group by this field" href={queryLink({ range, spec: { ...spec, breakdowns: [column] } })}>{icon("group")}</a>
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
  const [copied, setCopied] = useState<string>();
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => setCopied(text), () => setCopied(undefined));
  return isSecureContext && (
    <button className="quiet square" aria-label={label} title={copied === text ? "Copied" : "Copy"} onClick={copy} onBlur={() => setCopied(undefined)}>
      {icon(copied === text ? "done" : "copy")}
    </button>
  );
}

export function FieldList({ fields, ...props }: ListProps & { fields: Field[] }): ReactNode {
  return <Batched items={fields} wrap={(rows) => <dl className="field-list">{rows}</dl>} each={(field, i) => <FieldRow key={i} field={field} {...props} />} />;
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
