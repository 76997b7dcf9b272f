import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { fetchJSON, scanPath } from "../api/client";
import { hasRows, useDatasets } from "../api/schema";
import type { RowsReply } from "../api/types";
import { formatTime } from "../lib/format";
import { useZone } from "../lib/preferences";
import { link } from "../lib/router";
import { setTimeRange, type Span } from "../lib/timeRange";

/** From the first row of the two hours before the newest row, until just after that one. */
async function latestSpan(dataset: string | undefined, signal: AbortSignal): Promise<Span | null> {
  const firstSecond = async (start_time: number, end_time: number, order: string): Promise<number | undefined> => {
    const body = { start_time, end_time, orders: [{ order }], limit: 1 };
    const [row] = (await fetchJSON<RowsReply>(scanPath("rows", dataset), { body, signal })).rows;
    return row && Math.floor(Date.parse(row.time) / 1000);
  };
  const newest = await firstSecond(0, Math.ceil(Date.now() / 1000) + 86_400, "descending");
  if (newest === undefined) return null;
  return { start: (await firstSecond(Math.max(0, newest - 7200), newest + 1, "ascending")) ?? newest, end: newest + 1 };
}

/** Says that a range has nothing, and offers the time of the dataset's newest row if that is before it. */
export function NoRows({ title, dataset, span, children }: { title: string; dataset?: string; span: Span; children?: ReactNode }): ReactNode {
  const zone = useZone();
  const datasets = useDatasets().data;
  const { data: latest } = useQuery({ queryKey: ["latest", dataset, datasets], queryFn: ({ signal }) => latestSpan(dataset, signal) });
  return (
    <div className="card empty">
      <h2>{title}</h2>
      {datasets && !hasRows(datasets) ? (
        <p>
          Spaniel has no data yet. <a href={link("/")}>See how to send some.</a>
        </p>
      ) : latest && latest.end <= span.start ? (
        <>
          <p>The newest row is from {formatTime((latest.end - 1) * 1000, zone)}.</p>
          <button type="button" className="primary" onClick={() => setTimeRange(latest)}>
            Go to that time
          </button>
        </>
      ) : (
        children
      )}
    </div>
  );
}
