import type { Value } from "../api/types";
import type { Zone } from "./preferences";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const fourDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** 1,234,567 or 12.35: every digit of the whole part, and at least four in all. */
export function formatNumber(n: number): string {
  const size = Math.abs(n);
  if (size >= 1e21 || (size > 0 && size < 1e-6)) return n.toExponential(3);
  return (size >= 1000 ? whole : fourDigits).format(n);
}

/** 1.23M */
export function formatCompact(n: number): string {
  const size = Math.abs(n);
  return size >= 1e15 || (size > 0 && size < 1e-4) ? n.toExponential(1) : compact.format(n);
}

type Units = readonly (readonly [size: number, name: string])[];

function inUnits(n: number, units: Units): string {
  const [size, name] = units.findLast(([size]) => Math.abs(n) >= size * 0.9995) ?? units[0] ?? [1, ""];
  return `${threeDigits.format(n / size)} ${name}`;
}

const DURATIONS: Units = [[1e-6, "ns"], [1e-3, "µs"], [1, "ms"], [1e3, "s"], [6e4, "min"], [3.6e6, "h"], [8.64e7, "d"]];
const BYTES: Units = [[1, "B"], [1e3, "kB"], [1e6, "MB"], [1e9, "GB"], [1e12, "TB"]];

/** 1.23 s, from milliseconds. */
export const formatDuration = (ms: number): string => (ms === 0 ? "0 ms" : inUnits(ms, DURATIONS));

export const formatBytes = (bytes: number): string => inUnits(bytes, BYTES);

/** 12.3%, from a share of 1. Only none is 0%, and only all is 100%. */
export function formatPercent(share: number): string {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1 - 1e-9) return ">99.9%";
  return `${Number((share * 100).toFixed(1))}%`;
}

/** "1 span" or "2,000 spans". */
export const plural = (n: number, noun: string): string => `${formatNumber(n)} ${noun}${n === 1 ? "" : "s"}`;

/** A field's value with all its digits, as it may be an id. */
export function formatValue(value: Value | undefined): string {
  if (value == null) return "(none)";
  return value === "" ? '""' : String(value);
}

/** 2026-01-02 15:04:05, from milliseconds since 1970. */
export function formatTime(ms: number, zone: Zone, { millis = false } = {}): string {
  const shifted = new Date(zone === "utc" ? ms : ms - new Date(ms).getTimezoneOffset() * 60_000);
  if (Number.isNaN(shifted.getTime())) return "an invalid time";
  return shifted.toISOString().slice(0, millis ? -1 : -5).replace("T", " ");
}

const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, min: 6e4, h: 3.6e6, d: 8.64e7, w: 6.048e8 };

/** Milliseconds, from text such as 1.5s or 45 min. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+\.?\d*|\.\d+) ?([nuµm]?s|min|[mhdw])$/.exec(text.trim()) ?? [];
  const size = UNIT_MS[unit];
  return size && Number((Number(amount) * size).toPrecision(15));
}

/** Whether a column's name says that it holds milliseconds. */
export const isDuration = (column: string): boolean => /[._]ms$/.test(column);

const PERIODS = [[604_800, "week"], [86_400, "day"], [3600, "hour"], [60, "minute"]] as const;

/** "2 hours" or "90 seconds": a whole number of the largest unit that gives one. */
export function formatPeriod(seconds: number): string {
  const [size, name] = PERIODS.find(([size]) => seconds % size === 0) ?? [1, "second"];
  return plural(seconds / size, name);
}

/** Two times in seconds since 1970, with the day once if they share it. */
export function formatSpan({ start, end }: { start: number; end: number }, zone: Zone): string {
  const [from, to] = [formatTime(start * 1000, zone), formatTime(end * 1000, zone)];
  return `${from} – ${from.slice(0, 10) === to.slice(0, 10) ? to.slice(11) : to}`;
}

/** Seconds since 1970, from an ISO time, which is in the zone unless it names its own, or from a Unix time in any unit. */
export function parseTime(text: string, zone: Zone): number | undefined {
  const unix = /^(\d{10})(?:(?:\d{3}){0,3}|\.\d+)$/.exec(text.trim());
  if (unix) return Number(unix[1]);
  const [, day, clock = "00:00", offset] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:[.,]\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?)?$/.exec(text.trim()) ?? [];
  if (!day || !formatTime(Date.parse(day), "utc").startsWith(day)) return undefined; // Date takes February 30
  const ms = Date.parse(`${day}T${clock}${offset?.replace("UTC", "Z") ?? (zone === "utc" ? "Z" : "")}`);
  return Number.isNaN(ms) ? undefined : ms / 1000;
}
