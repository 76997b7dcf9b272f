import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useRef, useState } from "react";
import type { Row, RowsReply, Spec } from "../api/types";
import { useScan } from "../api/useScan";
import { Icon } from "../components/Icon";
import { Caveats, ErrorNotice } from "../components/Notices";
import { RunStatus } from "../components/RunStatus";
import { type Direction, SortHeader } from "../components/SortHeader";
import { TokenBox } from "../components/TokenBox";
import { formatTime, plural } from "../lib/format";
import { useZone } from "../lib/preferences";
import { useColumns } from "./completion";
import type { Exploring } from "./exploring";
import { rowScan, spanLink } from "./rowScan";
import { valueAt } from "./series";
import { queryName, suggestBreakdowns } from "./suggest";
import { formatName, parseName } from "./syntax";
import { ValueCell } from "./ValueCell";

export const MOST_ROWS = 10_000;
const USUAL_COLUMNS = ["service.name", "name", "duration_ms", "error", "severity", "body"];
const ROW_PIXELS = 31;

/** The usual columns and those that the query names, as far as the rows have them. Failing that, the rows' first. */
function likelyColumns({ breakdowns = [], calculations = [], calculated_fields = [] }: Spec, rows: Row[]): string[] {
  const had = new Set(rows.flatMap(({ data }) => Object.keys(data)));
  const named = [...USUAL_COLUMNS, ...breakdowns, ...calculations.flatMap(({ column }) => column ?? []), ...calculated_fields.map(({ name }) => name)];
  const likely = [...new Set(named)].filter((column) => had.has(column));
  return likely.length > 1 ? likely : [...had].slice(0, 6);
}

export function Rows({ exploring }: { exploring: Exploring }): ReactNode {
  const { view, answer, go } = exploring;
  const [limit, setLimit] = useState(100);
  const known = useColumns(answer.asked).filter(({ name }) => name !== "is_root");
  const run = useScan<RowsReply>(rowScan(exploring, view.sort, limit));
  const reply = run.answer?.reply;
  const rows = reply?.rows ?? [];
  const columns = view.columns ?? likelyColumns(answer.asked.spec, rows);
  return (
    <>
      <div className="panel">
        <div className="toolbar row-columns">
          <TokenBox
            label="Columns"
            placeholder="Add a column"
            example="Open a row to see all of its columns"
            clauses={columns}
            format={formatName}
            parse={parseName}
            suggest={(text) => suggestBreakdowns(text, known)}
            onChange={(columns) => go({ columns })}
          />
          <RunStatus {...{ run, reply }} />
        </div>
        <ErrorNotice error={run.error} />
        <Caveats reply={reply} />
      </div>
      {reply && rows.length === 0 && <p className="empty">No rows match.</p>}
      {rows.length > 0 && (
        <div data-stale={run.state !== "done"}>
          <RowTable {...{ exploring, rows, columns }} />
          <p className="table-foot">
            {reply?.next ? `The first ${plural(rows.length, "row")}` : plural(rows.length, "row")}
            {reply?.next && limit < MOST_ROWS && (
              <button type="button" onClick={() => setLimit(limit * 10)}>
                Show more
              </button>
            )}
          </p>
        </div>
      )}
    </>
  );
}

/** A column's value in a row, whose fields have their stored names. */
const cellOf = ({ data }: Row, column: string): ReturnType<typeof valueAt> => valueAt(data, queryName(column.slice("self.".length)) === column ? column.slice("self.".length) : column);

function RowTable({ exploring, rows, columns }: { exploring: Exploring; rows: Row[]; columns: string[] }): ReactNode {
  const { view, go } = exploring;
  const zone = useZone();
  const holder = useRef<HTMLDivElement>(null);
  const [opened, setOpened] = useState<Row[]>([]);
  const list = useVirtualizer({ count: rows.length, getScrollElement: () => holder.current, estimateSize: () => ROW_PIXELS, overscan: 10 });
  const items = list.getVirtualItems();
  const { sort = { order: "descending" } } = view;
  const sorting = (column?: string): { sorted: Direction | undefined; onSort: (order: Direction) => void } => ({
    sorted: sort.column === column ? sort.order : undefined,
    onSort: (order) => go({ sort: { column, order } }),
  });
  const numeric = columns.map((column) => rows.slice(0, 100).some((row) => typeof cellOf(row, column) === "number"));
  const filler = (height: number): ReactNode => (
    <tbody aria-hidden>
      <tr style={{ height }} />
    </tbody>
  );
  return (
    <div ref={holder} className="table-holder raw-rows">
      <table className="data" aria-label="Rows" aria-rowcount={rows.length + 1} style={{ minWidth: 300 + 130 * columns.length }}>
        <thead>
          <tr>
            <SortHeader label="Time" {...sorting()} />
            {columns.map((column, i) => (
              <SortHeader key={column} label={column} numeric={numeric[i]} {...sorting(column)} />
            ))}
            <th aria-label="Trace" />
          </tr>
        </thead>
        {filler(items[0]?.start ?? 0)}
        {items.map(({ index }) => {
          const row = rows[index]!;
          const [open, href] = [opened.includes(row), spanLink(row, view.range)];
          return (
            <tbody key={index} ref={list.measureElement} data-index={index}>
              <tr aria-rowindex={index + 2}>
                <td className="time">
                  <button type="button" className="bare cell" aria-expanded={open} onClick={() => setOpened(open ? opened.filter((other) => other !== row) : [...opened, row])}>
                    <Icon name={open ? "down" : "right"} />
                    {formatTime(Date.parse(row.time), zone, { millis: true })}
                  </button>
                </td>
                {columns.map((column, i) => (
                  <td key={column} className={numeric[i] ? "number" : undefined}>
                    {cellOf(row, column) !== null && <ValueCell {...{ exploring, column }} value={cellOf(row, column)} />}
                  </td>
                ))}
                <td>{href && <a href={href}>Trace</a>}</td>
              </tr>
              {open && (
                <tr className="row-fields">
                  <td colSpan={columns.length + 2}>
                    <Fields {...{ exploring, row, columns }} />
                  </td>
                </tr>
              )}
            </tbody>
          );
        })}
        {filler(list.getTotalSize() - (items.at(-1)?.end ?? 0))}
      </table>
    </div>
  );
}

function Fields({ exploring, row, columns }: { exploring: Exploring; row: Row; columns: string[] }): ReactNode {
  return (
    <dl>
      {Object.keys(row.data)
        .sort()
        .map((stored) => {
          const column = queryName(stored);
          const adding = { label: "Add as a column", action: () => exploring.go({ columns: [...columns, column] }) };
          return (
            <div key={stored}>
              <dt className="muted">{stored}</dt>
              <dd>
                <ValueCell {...{ exploring, column }} whole value={valueAt(row.data, stored)} more={columns.includes(column) ? [] : [adding]} />
              </dd>
            </div>
          );
        })}
    </dl>
  );
}
