import { formatCompact, formatDuration, formatPercent } from "../lib/format";
import type { Call, Service, Traffic } from "./graph";

/** Always by the second, so that rates compare at a glance. */
export function formatRate(perSecond: number): string {
  if (perSecond > 0 && perSecond < 0.001) return "<0.001/s";
  return `${formatCompact(Number(perSecond.toFixed(3)))}/s`;
}

export const titleOf = (item: Service | Call): string => ("from" in item ? `${item.from.name} → ${item.to.name}` : item.name);

export function describe(item: Service | Call): string {
  const { perSecond, errors, p50, p95 } = item;
  if (perSecond === 0) return `${titleOf(item)}: no span began in this range`;
  return `${titleOf(item)}: ${formatRate(perSecond)}, ${formatPercent(errors)} errors, P50 ${formatDuration(p50)}, P95 ${formatDuration(p95)}`;
}

export type Health = "ok" | "some" | "bad";

export const healthOf = ({ errors }: Traffic): Health => (errors >= 0.05 ? "bad" : errors > 0 ? "some" : "ok");
