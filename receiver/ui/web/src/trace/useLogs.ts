import { useInfiniteQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { fetchJSON, scanPath } from "../api/client";
import type { Filter, Row, RowsReply } from "../api/types";
import { equals } from "../lib/links";

export interface Log {
  row: Row;
  /** Nanoseconds since 1970. */
  time: bigint;
  spanId: string;
}

export interface Logs {
  /** Oldest first. */
  list: Log[];
  bySpan: Map<string, Log[]>;
  missing: string[];
  loading: boolean;
  error: Error | null;
  /** Set if there are more. */
  loadMore?: () => void;
}

/** A trace is sought in all that is retained, and so are its logs. This is the last second that a row can have. */
const allTime = { start_time: 0, end_time: 18_446_744_074 };

/** Log records, and the Events API's rows that are no part of a span. */
const logsOnly: Filter = {
  filter_combination: "OR",
  filters: [equals("meta.signal_type", "log"), { filters: [equals("duration_ms", null), { column: "meta.annotation_type", op: "not-in", value: ["span_event", "link"] }] }],
};

/** Reads RFC 3339 in UTC without losing its nanoseconds. */
function parseTime(text: string): bigint {
  const [seconds = "", fraction = ""] = text.slice(0, -1).split(".");
  return BigInt(Date.parse(`${seconds}Z`)) * 1_000_000n + BigInt(fraction.padEnd(9, "0"));
}

export function useLogs(traceId: string): Logs {
  const { data, error, isFetching, hasNextPage, fetchNextPage } = useInfiniteQuery({
    queryKey: ["trace", traceId, "logs"],
    initialPageParam: null as string | null,
    queryFn: ({ pageParam: cursor, signal }) => {
      const filters = [equals("trace.trace_id", traceId), logsOnly];
      return fetchJSON<RowsReply>(scanPath("rows"), { signal, body: { ...allTime, filters, orders: [{ order: "ascending" }], limit: 1000, cursor } });
    },
    getNextPageParam: (page) => page.next,
  });
  const loaded = useMemo(() => {
    const pages = data?.pages ?? [];
    const list = pages.flatMap((page) => page.rows).map((row) => ({ row, time: parseTime(row.time), spanId: String(row.data["trace.parent_id"] ?? "") }));
    const bySpan = new Map<string, Log[]>();
    for (const log of list) if (log.spanId && !bySpan.get(log.spanId)?.push(log)) bySpan.set(log.spanId, [log]);
    return { list, bySpan, missing: [...new Set(pages.flatMap((page) => page.missing ?? []))] };
  }, [data]);
  return { ...loaded, loading: isFetching, error, loadMore: hasNextPage ? () => void fetchNextPage() : undefined };
}
