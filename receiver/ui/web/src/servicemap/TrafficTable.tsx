import { useState, type ReactNode } from "react";
import { SortHeader, type Direction } from "../components/SortHeader";
import { formatDuration, formatNumber, formatPercent } from "../lib/format";
import { Batched } from "../trace/FieldList";
import { activating, type Pointing } from "./Drawing";
import type { Call, Service } from "./graph";
import { formatRate, healthOf, titleOf } from "./wording";

const columns = [["perSecond", "Rate"], ["errors", "Errors"], ["p95", "P95"]] as const;

export function TrafficTable({ title, items, pointing }: { title: string; items: (Service | Call)[]; pointing: Pointing }): ReactNode {
  const { active, onActive, queryOf, isolating, matches } = pointing;
  const [[order, direction], setOrder] = useState<[(typeof columns)[number][0], Direction]>(["errors", "descending"]);
  const shown = items.filter(matches).sort((a, b) => (b[order] - a[order]) * (direction === "descending" ? 1 : -1));
  const table = (rows: ReactNode): ReactNode => (
    <table className="traffic" aria-label={title}>
      <thead>
        <tr>
          <th><strong>{title}</strong> {formatNumber(shown.length)}</th>
          {columns.map(([key, label]) => (
            <SortHeader key={key} numeric label={label} sorted={key === order ? direction : undefined} onSort={(next) => setOrder([key, next])} />
          ))}
        </tr>
      </thead>
      <tbody>{rows}</tbody>
    </table>
  );
  return (
    <Batched items={shown} wrap={table} each={(item, i) => (
      <tr key={i} data-health={healthOf(item)} data-active={item === active || undefined} {...activating(item, onActive)}>
        <td>
          <div>
            {"id" in item && <a className="map-isolate" href={isolating(item)} aria-label={`Isolate ${item.name}`} title="Show only its callers and callees">◎</a>}
            <a className="traffic-name" href={queryOf(item)} title={titleOf(item)}>
              {"id" in item ? <span className="truncate">{item.name}</span> : <><span className="truncate muted">{item.from.name}</span> <span className="truncate">→ <bdi>{item.to.name}</bdi></span></>}
            </a>
          </div>
        </td>
        <td className="number">{formatRate(item.perSecond)}</td>
        <td className="number traffic-errors">{formatPercent(item.errors)}</td>
        <td className="number">{item.perSecond > 0 ? formatDuration(item.p95) : "–"}</td>
      </tr>
    )} />
  );
}
