import type { Calculation, Cells, Filter, Group, QueryReply, Spec, Value } from "../api/types";
import { FAILED, REQUESTS, SERVICE } from "../home/requests";
import { equals, SPANS_ONLY } from "../lib/links";
import { arrivedSpan, lengthOf } from "../lib/timeRange";

export interface Traffic {
  perSecond: number;
  /** The share that failed. */
  errors: number;
  /** In milliseconds. */
  p50: number;
  p95: number;
  /** They select the spans that these numbers are of. */
  filters: Filter[];
}

export interface Service extends Traffic {
  /** Its name, in a form that tells a missing name from any text. */
  id: string;
  name: string;
}

export interface Call extends Traffic {
  from: Service;
  to: Service;
}

export interface Graph {
  /** The busiest come first. */
  services: Service[];
  calls: Call[];
}

const callerColumn = `parent.${SERVICE}`;

function trafficOf(prefix: string, filters: Filter[]): Calculation[] {
  return [
    { name: `${prefix}count`, op: "COUNT", filters },
    { name: `${prefix}failed`, op: "COUNT", filters: [...filters, FAILED] },
    { name: `${prefix}p50`, op: "P50", column: "duration_ms", filters },
    { name: `${prefix}p95`, op: "P95", column: "duration_ms", filters },
  ];
}

/** The most groups that a query returns. */
export const groupLimit = 10_000;

export const servicesSpec: Spec = {
  calculations: [...trafficOf("", []), ...trafficOf("request ", REQUESTS)],
  filters: [SPANS_ONLY],
  breakdowns: [SERVICE],
  limit: groupLimit,
};

export const callsSpec: Spec = {
  calculations: trafficOf("", []),
  filters: [SPANS_ONLY, { column: "parent.trace.span_id", op: "exists" }],
  breakdowns: [callerColumn, SERVICE],
  limit: groupLimit,
};

/** What a click on a service or a call shows. */
export function specOf({ filters }: Traffic): Spec {
  const calculations = [{ op: "HEATMAP", column: "duration_ms" }, { op: "COUNT" }, { op: "P95", column: "duration_ms" }];
  return { calculations, filters, breakdowns: ["name"], orders: [{ op: "COUNT", order: "descending" }] };
}

const valueOf = ({ data }: Group, column: string): Value => (data[column] ?? null) as Value;

const idOf = (name: Value): string => (name === null ? "none" : `"${name}"`);

function readTraffic(reply: QueryReply, data: Cells, prefix: string, filters: Filter[]): Traffic {
  const cell = (name: string): number => Number(data[prefix + name] ?? 0);
  const count = cell("count");
  return { perSecond: count / lengthOf(arrivedSpan(reply)), errors: count && cell("failed") / count, p50: cell("p50"), p95: cell("p95"), filters };
}

/**
 * A service's numbers are of its requests: its server and consumer spans, and its roots. Those of a service without any
 * are of all its spans. A call is a span whose parent is of another service.
 */
export function graphOf(servicesReply: QueryReply, callsReply: QueryReply): Graph {
  const services = new Map<string, Service>();
  const add = (name: Value, data: Cells): Service => {
    const own = equals(SERVICE, name);
    const traffic = data["request count"]
      ? readTraffic(servicesReply, data, "request ", [...REQUESTS, own])
      : readTraffic(servicesReply, data, "", [SPANS_ONLY, own]);
    const service = { ...traffic, id: idOf(name), name: name === null ? "(no service.name)" : String(name) || '""' };
    services.set(service.id, service);
    return service;
  };
  for (const group of servicesReply.data.results) add(valueOf(group, SERVICE), group.data);

  // A caller whose own spans all began before the range has no numbers.
  const serviceOf = (name: Value): Service => services.get(idOf(name)) ?? add(name, {});
  const calls = callsReply.data.results.flatMap((group): Call[] => {
    const [caller, callee] = [valueOf(group, callerColumn), valueOf(group, SERVICE)];
    if (idOf(caller) === idOf(callee)) return [];
    const filters = [SPANS_ONLY, equals(callerColumn, caller), equals(SERVICE, callee)];
    return [{ ...readTraffic(callsReply, group.data, "", filters), from: serviceOf(caller), to: serviceOf(callee) }];
  });
  const busiestFirst = (a: Traffic, b: Traffic): number => b.perSecond - a.perSecond;
  return { services: [...services.values()].sort(busiestFirst), calls: calls.sort(busiestFirst) };
}

/** A service with its callers and callees, and its own calls alone. */
export function neighbourhood(graph: Graph, center: Service): Graph {
  const calls = graph.calls.filter(({ from, to }) => from === center || to === center);
  const near = new Set([center, ...calls.flatMap(({ from, to }) => [from, to])]);
  return { services: graph.services.filter((service) => near.has(service)), calls };
}

/** Keeps so many services, and so many of the calls between them: those that fail most, and then the busiest. */
export function trimmed(graph: Graph, mostServices: number, mostCalls: number): Graph {
  const first = <Item extends Traffic>(items: Item[], count: number): Item[] =>
    items.toSorted((a, b) => b.errors * b.perSecond - a.errors * a.perSecond).slice(0, count);
  const services = new Set(first(graph.services, mostServices));
  return { services: [...services], calls: first(graph.calls.filter(({ from, to }) => services.has(from) && services.has(to)), mostCalls) };
}
