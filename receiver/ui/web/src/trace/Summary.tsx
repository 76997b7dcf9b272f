import { useMemo, type ReactNode } from "react";
import { formatNumber, formatPercent } from "../lib/format";
import { seriesColor } from "../lib/preferences";
import { Batched } from "./FieldList";
import { SpanName } from "./SpanName";
import { operationsOf } from "./timing";
import type { Span } from "./tree";
import type { Explorer } from "./useExplorer";
import { formatNanos, nameOf } from "./wording";

/** Where the trace's time went, by operation. */
export function Summary({ explorer: { trace, path, services }, onSelect }: { explorer: Explorer; onSelect: (span: Span) => void }): ReactNode {
  const operations = useMemo(() => operationsOf(trace, path), [trace, path]);
  const table = (rows: ReactNode): ReactNode => (
    <table className="operations" aria-label="Time by operation">
      <thead>
        <tr>
          <th>Operation</th>
          <th className="number" title="The time for which the trace waited on these spans themselves">Critical path</th>
          <th className="number" title="The time in which none of their children ran, summed">Self time</th>
        </tr>
      </thead>
      <tbody>{rows}</tbody>
    </table>
  );
  return (
    <Batched items={operations} wrap={table} each={({ heaviest, count, critical, self }) => {
      const { service } = heaviest.source;
      const share = critical / (trace.duration || 1);
      const color = seriesColor(services.get(service) ?? 0);
      return (
        <tr key={heaviest.key}>
          <td>
            <button className="text-button" title={nameOf(heaviest)} aria-label={nameOf(heaviest)} onClick={() => onSelect(heaviest)}><SpanName span={heaviest} /></button>
            <div className="truncate muted"><i className="service-key" style={{ background: color }} /> {service}{count > 1 && ` × ${formatNumber(count)}`}</div>
          </td>
          <td className="number">
            {critical > 0 ? formatNanos(critical) : <span className="muted">–</span>}
            {critical > 0 && <div className="share" title={`${formatPercent(share)} of the trace`}><i style={{ width: `${100 * share}%`, background: color }} /></div>}
          </td>
          <td className="number">{formatNanos(self)}</td>
        </tr>
      );
    }} />
  );
}
