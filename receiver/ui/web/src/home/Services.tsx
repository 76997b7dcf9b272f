import { memo, type ReactNode } from "react";
import type { Spec, Value } from "../api/types";
import { Grid } from "../charts/grid";
import { groupColor } from "../charts/LineChart";
import { Sparkline } from "../charts/Sparkline";
import { SortHeader } from "../components/SortHeader";
import { formatDuration, formatNumber, formatPercent, formatValue } from "../lib/format";
import { equals, queryLink } from "../lib/links";
import { linkWith, navigate, useRoute } from "../lib/router";
import { arrivedSpan, lengthOf, useTimeRange } from "../lib/timeRange";
import type { QueryAnswer } from "../query/request";
import { numberAt, tracksOf, valueAt } from "../query/series";
import { formatRate } from "../servicemap/wording";
import { FAILED, REQUESTS, SERVICE } from "./requests";

const PERCENTILES = ["P50", "P95", "P99"];
const HEADERS = ["Service", "Requests", "Rate", "Errors", ...PERCENTILES];

interface Service {
  /** Its place in the results, which gives its colour. */
  index: number;
  value: Value;
  name: string;
  /** By header. */
  figures: Record<string, number>;
  rates: (number | null)[];
  errors: number[];
  latencies: (number | null)[];
}

function servicesOf({ reply }: QueryAnswer): Service[] {
  const { data, query } = reply;
  const arrived = arrivedSpan(reply);
  const grid = new Grid(query);
  const tracks = tracksOf(data, [SERVICE], grid);
  return data.results.map(({ data }, index) => {
    const track = tracks[index] ?? [];
    const [requests, errors] = [numberAt(data, "Requests") ?? 0, numberAt(data, "Errors") ?? 0];
    const figures: Record<string, number> = { Requests: requests, Rate: requests / lengthOf(arrived), Errors: errors / requests };
    for (const op of PERCENTILES) figures[op] = numberAt(data, `${op}(duration_ms)`) ?? 0;
    return {
      index,
      value: valueAt(data, SERVICE),
      name: formatValue(valueAt(data, SERVICE)),
      figures,
      rates: track.map((cells, bucket) => (grid.isShort(bucket) || grid.span(bucket).end > arrived.end ? null : (numberAt(cells, "Requests") ?? 0))),
      errors: track.map((cells) => numberAt(cells, "Errors") ?? 0),
      latencies: track.map((cells) => numberAt(cells, "P99(duration_ms)")),
    };
  });
}

interface ServicesProps {
  answer: QueryAnswer;
  search: string;
  onFocus: (group: number | undefined) => void;
}

export const Services = memo(function Services({ answer, search, onFocus }: ServicesProps): ReactNode {
  const range = useTimeRange();
  const { params } = useRoute();
  const by = HEADERS.find((header) => header === params.get("by")) ?? "Requests";
  const order = params.get("order") === "ascending" ? "ascending" : "descending";
  const services = servicesOf(answer)
    .filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()))
    .sort((a, b) => (order === "ascending" ? 1 : -1) * (by === "Service" ? a.name.localeCompare(b.name) : (a.figures[by] ?? 0) - (b.figures[by] ?? 0)));
  return (
    <table className="data services" aria-label="Services">
      <thead>
        <tr>
          {HEADERS.map((label, i) => (
            <SortHeader key={label} label={label} numeric={i > 0} sorted={label === by ? order : undefined} onSort={(order) => navigate(linkWith({ by: label, order }), { replace: true })} />
          ))}
        </tr>
      </thead>
      <tbody onPointerLeave={() => onFocus(undefined)} onBlur={() => onFocus(undefined)}>
        {services.map(({ index, value, name, figures: { Requests = 0, Rate = 0, Errors = 0, ...latency }, rates, errors, latencies }) => {
          const filters = [equals(SERVICE, value), ...REQUESTS];
          const href = (spec: Spec): string => queryLink({ spec: { filters, ...spec }, range });
          return (
            <tr key={index} onPointerMove={() => onFocus(index)} onFocus={() => onFocus(index)}>
              <td>
                <span className="cell">
                  <i className="swatch" style={{ background: groupColor(index) }} />
                  <a className="truncate" href={href({})}>
                    {name}
                  </a>
                </span>
              </td>
              <td className="number">{formatNumber(Requests)}</td>
              <td className="number">
                <a className="cell" title="Requests by name" href={href({ calculations: [{ op: "COUNT" }], breakdowns: ["name"] })}>
                  {formatRate(Rate)}
                  <Sparkline values={rates} color="var(--series-0)" />
                </a>
              </td>
              <td className="number">
                <a className="cell" title="Failed requests by name" href={href({ calculations: [{ op: "COUNT" }], filters: [...filters, FAILED], breakdowns: ["name"] })}>
                  <span className={Errors ? "danger" : "muted"}>{formatPercent(Errors)}</span>
                  <Sparkline values={errors} color={Errors ? "var(--danger)" : "var(--border-strong)"} />
                </a>
              </td>
              {PERCENTILES.map((op) => (
                <td key={op} className="number">
                  <a className="cell" title={`${op} by name`} href={href({ calculations: [{ op: "HEATMAP", column: "duration_ms" }, { op, column: "duration_ms" }], breakdowns: ["name"] })}>
                    {formatDuration(latency[op] ?? 0)}
                    {op === "P99" && <Sparkline values={latencies} color="var(--series-3)" />}
                  </a>
                </td>
              ))}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
});
