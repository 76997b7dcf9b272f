import { useEffect, useMemo } from "react";
import type { QueryReply, Times } from "../api/types";
import { linkWith, navigate, type Params, useRoute } from "./router";

/** Whole seconds since 1970. The end is exclusive. */
export interface Span {
  start: number;
  end: number;
}

/** A fixed span, or the last so many seconds. Pages share it through the URL's start and end, or last. */
export type TimeRange = Span | { last: number };

export const DEFAULT_RANGE: TimeRange = { last: 7200 };

export function parseRange(params: URLSearchParams): TimeRange {
  const [start = NaN, end = NaN, last = NaN] = ["start", "end", "last"].map((key) => Number(params.get(key) ?? NaN));
  if (Number.isFinite(start) && Number.isFinite(end)) return { start: Math.floor(start), end: Math.ceil(end) };
  return Number.isFinite(last) ? { last: Math.ceil(last) } : DEFAULT_RANGE;
}

export function rangeParams(range: TimeRange): Params {
  return { start: undefined, end: undefined, last: undefined, ...range };
}

/** The time fields of a query's specification. */
export function rangeSpec(range: TimeRange): { time_range: number } | { start_time: number; end_time: number } {
  return "last" in range ? { time_range: range.last } : { start_time: range.start, end_time: range.end };
}

export function resolveRange(range: TimeRange, nowMs = Date.now()): Span {
  if (!("last" in range)) return range;
  const end = Math.floor(nowMs / 1000) + 1;
  return { start: end - range.last, end };
}

/** Changes the current view's range, and drops what was selected within the old one. */
export function setTimeRange(range: TimeRange): void {
  navigate(linkWith({ ...rangeParams(range), selection: undefined }));
}

/** The range in the URL. It is the same object for as long as the range is the same. */
export function useTimeRange(): TimeRange {
  const text = JSON.stringify(parseRange(useRoute().params));
  return useMemo(() => JSON.parse(text) as TimeRange, [text]);
}

export const spanOf = ({ start_time, end_time }: Omit<Times, "granularity">): Span => ({ start: start_time, end: end_time });

/** The part of a reply's range whose rows have arrived, which leaves out the future. If there is no such part, all of it. */
export function arrivedSpan({ query, stats }: Pick<QueryReply, "query" | "stats">): Span {
  const { start, end } = spanOf(query);
  const fresh = Math.ceil(Date.parse(stats.fresh_until ?? "") / 1000);
  return { start, end: start < fresh && fresh < end ? fresh : end };
}

export const lengthOf = (range: TimeRange): number => ("last" in range ? range.last : range.end - range.start);

let shown: Span | undefined;

/** Says which times the page shows, which for "the last hour" are those of when it asked. */
export function useShownSpan(span: Span | undefined): void {
  useEffect(() => {
    shown = span;
    return () => void (shown = undefined);
  }, [span]);
}

/** The range as fixed times: those that the page shows, or else those that it means now. */
export const pinnedRange = (range: TimeRange): Span => ("last" in range && shown ? shown : resolveRange(range));
