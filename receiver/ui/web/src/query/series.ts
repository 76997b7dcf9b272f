// Turns a reply's lists of points into arrays by group and bucket.
import type { Cells, Filter, Group, Histogram, Point, QueryData, Value } from "../api/types";
import type { Grid } from "../charts/grid";
import { formatValue } from "../lib/format";
import { equals } from "../lib/links";
import type { Output } from "./request";
import { RELATION } from "./suggest";

/** A field that an object has itself, since a column may be named `constructor`. */
export const field = <T>(data: Record<string, T>, name: string): T | undefined => (Object.hasOwn(data, name) ? data[name] : undefined);

export function valueAt(data: Cells, key: string): Value {
  const value = field(data, key) ?? null;
  return typeof value === "object" ? null : value;
}

/** A large integer comes as a string, and is rounded only to be drawn. */
export function numberAt(data: Cells | undefined, key: string): number | null {
  const value = data ? valueAt(data, key) : null;
  return value !== null && value !== "" && Number.isFinite(Number(value)) ? Number(value) : null;
}

export function histogramAt(data: Cells | undefined, key: string): Histogram | undefined {
  const value = data && field(data, key);
  return value && typeof value === "object" ? value : undefined;
}

export const groupName = ({ data }: Group, breakdowns: string[]): string => breakdowns.map((column) => formatValue(valueAt(data, column))).join(", ");

/** No filter keeps the null group of a relational field: its rows may have no related span, and every filter needs one. */
export const isFilterable = (column: string, value: Value): boolean => value !== null || !RELATION.test(column);

/** The filters that keep a group's rows, as far as there are any. */
export const groupFilters = ({ data }: Group, breakdowns: string[]): Filter[] =>
  breakdowns.filter((column) => isFilterable(column, valueAt(data, column))).map((column) => equals(column, valueAt(data, column)));

/** The cells of one group, by bucket. */
export type Track = (Cells | undefined)[];

/** Places points on the grid. Earlier ones are moved on by `offset` seconds, to the nearest bucket. */
export function trackOf(points: Point[], grid: Grid, offset = 0): Track {
  const track: Track = new Array<undefined>(grid.buckets).fill(undefined);
  for (const { time, data } of points) {
    const bucket = grid.nearestBucket(Date.parse(time) / 1000 + offset);
    if (bucket >= 0 && bucket < grid.buckets) track[bucket] = data;
  }
  return track;
}

/** A track for each of the results, in their order. */
export function tracksOf({ results, series = [] }: QueryData, breakdowns: string[], grid: Grid, offset = 0): Track[] {
  const identity = ({ data }: Group): string => JSON.stringify(breakdowns.map((column) => valueAt(data, column)));
  const points = new Map(results.map((group) => [identity(group), [] as Point[]]));
  for (const point of series) points.get(identity(point))?.push(point);
  return results.map((group) => trackOf(points.get(identity(group)) ?? [], grid, offset));
}

export const lineOf = (track: Track, { key, counts }: Pick<Output, "key" | "counts">): (number | null)[] => track.map((data) => numberAt(data, key) ?? (counts ? 0 : null));
