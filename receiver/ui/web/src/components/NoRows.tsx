import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { fetchJSON, scanPath } from "../api/client";
import { hasRows, useDatasets } from "../api/schema";
import type { RowsReply } from "../api/types";
import { formatTime } from "../lib/format";
import { useZone } from "../lib/preferences";
import { link } from "../lib/router";
import { setTimeRange, type Span } from "../lib/timeRange";

/** How much is shown of the time before the newest row. */
const SECONDS_BEFORE = 3600;

/** Says that a range has nothing, and offers the time of the dataset's newest row if that is outside it. */
export function NoRows({ title, dataset, span, children }: { title: string; dataset?: string; span: Span; children?: ReactNode }): ReactNode {
  const zone = useZone();
  const datasets = useDatasets().data;
  const { data: newest } = useQuery({
    queryKey: ["newest", dataset, datasets],
    queryFn: async ({ signal }) => {
      const body = { start_time: 0, end_time: Math.ceil(Date.now() / 1000) + 86_400, limit: 1 };
      const [row] = (await fetchJSON<RowsReply>(scanPath("rows", dataset), { body, signal })).rows;
      return row ? Math.floor(Date.parse(row.time) / 1000) : null;
    },
  });
  return (
    <div className="card empty">
      <h2>{title}</h2>
      {datasets && !hasRows(datasets) ? (
        <p>
          Spaniel has no data yet. <a href={link("/")}>See how to send some.</a>
        </p>
      ) : newest != null && newest < span.start ? (
        <>
          <p>The newest row is from {formatTime(newest * 1000, zone)}.</p>
          <button type="button" className="primary" onClick={() => setTimeRange({ start: Math.max(0, newest - SECONDS_BEFORE), end: newest + 1 })}>
            Go to that time
          </button>
        </>
      ) : (
        children
      )}
    </div>
  );
}
