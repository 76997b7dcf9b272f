import "./servicemap.css";
import { useQuery } from "@tanstack/react-query";
import { useMemo, useRef, useState, type ReactNode } from "react";
import { ALL_DATASETS, fetchJSON, scanPath } from "../api/client";
import type { QueryReply, Spec } from "../api/types";
import { Caveats, ErrorNotice } from "../components/Notices";
import { formatNumber, plural } from "../lib/format";
import { queryLink } from "../lib/links";
import { link, linkWith, useRoute, useTitle } from "../lib/router";
import { rangeParams, rangeSpec, useTimeRange, type TimeRange } from "../lib/timeRange";
import { useShortcuts } from "../trace/gestures";
import { Drawing, type Pointing } from "./Drawing";
import { callsSpec, graphOf, groupLimit, neighbourhood, servicesSpec, specOf, trimmed, type Call, type Graph, type Service } from "./graph";
import { layOut } from "./layout";
import { TrafficTable } from "./TrafficTable";
import { Viewport } from "./Viewport";
import { titleOf } from "./wording";

/** More than this takes seconds to lay out, and cannot be read. */
const [mostServices, mostCalls] = [150, 300];

async function fetchGraph(range: TimeRange, signal: AbortSignal): Promise<{ graph: Graph; missing: string[]; warnings: string[] }> {
  const ask = (spec: Spec): Promise<QueryReply> =>
    fetchJSON(scanPath("query", ALL_DATASETS, { series: "false" }), { signal, body: { ...spec, ...rangeSpec(range) } });
  const replies = await Promise.all([ask(servicesSpec), ask(callsSpec)]);
  const cut = replies.some((reply) => reply.data.results.length === groupLimit);
  return {
    graph: graphOf(...replies),
    missing: [...new Set(replies.flatMap((reply) => reply.missing ?? []))],
    warnings: cut ? [`Only the ${formatNumber(groupLimit)} busiest services, and as many pairs of them, were read.`] : [],
  };
}

export function ServiceMapPage(): ReactNode {
  useTitle("Service map");
  const range = useTimeRange();
  const { data, error, refetch } = useQuery({ queryKey: ["service map", range], queryFn: ({ signal }) => fetchGraph(range, signal) });
  if (data && !error && data.graph.services.length > 0) return <ServiceMap graph={data.graph} range={range}><Caveats reply={data} /></ServiceMap>;
  return (
    <div className="page">
      <div className="toolbar"><h1>Service map</h1></div>
      <Caveats reply={data} />
      <div className="card empty" role="status">
        {error ? (
          <><ErrorNotice error={error} /><button onClick={() => void refetch()}>Try again</button></>
        ) : data ? (
          <>
            <h2>No spans in this time range</h2>
            <p>The map is drawn from traces: a span whose parent is of another service is a call.</p>
            <p>Choose another range, or <a href={link("/", rangeParams(range))}>see how to send some</a>.</p>
          </>
        ) : "Finding the calls between services…"}
      </div>
    </div>
  );
}

function ServiceMap({ graph: whole, range, children }: { graph: Graph; range: TimeRange; children: ReactNode }): ReactNode {
  const isolated = useRoute().params.get("service");
  const center = whole.services.find((service) => service.id === isolated);
  const graph = useMemo(() => (center ? neighbourhood(whole, center) : whole), [whole, center]);
  const layout = useMemo(() => layOut(trimmed(graph, mostServices, mostCalls)), [graph]);
  const [search, setSearch] = useState("");
  const [pointed, point] = useState<{ graph: Graph; item: Service | Call | undefined }>();
  const input = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => input.current?.select() });

  const pointing: Pointing = {
    active: pointed?.graph === graph ? pointed.item : undefined,
    onActive: (item) => point({ graph, item }),
    queryOf: (item) => queryLink({ spec: specOf(item), range }),
    isolating: (service) => linkWith({ service: service === center ? undefined : service.id }),
    matches: (item) => titleOf(item).toLowerCase().includes(search.trim().toLowerCase()),
  };

  return (
    <div className="page map-page">
      <div className="toolbar">
        <h1>Service map</h1>
        {center && <span className="truncate map-center">around <strong>{center.name}</strong></span>}
        {isolated !== null && <a className="button" href={linkWith({ service: undefined })}>Show all services</a>}
        <span className="spacer" />
        <input ref={input} type="search" aria-label="Find a service" aria-keyshortcuts="/" placeholder="Find a service" value={search} onChange={(event) => setSearch(event.target.value)} />
      </div>
      {children}
      {isolated !== null && !center && <p className="notice" role="status">The service {isolated} has no spans in this time range, so all services are shown.</p>}
      {(layout.boxes.length < graph.services.length || layout.lines.length < graph.calls.length) && (
        <p className="notice" role="status">
          The map draws {formatNumber(layout.boxes.length)} of {plural(graph.services.length, "service")} and {formatNumber(layout.lines.length)} of {plural(graph.calls.length, "call")}:
          those with the most errors, then the busiest. The tables have all, and ◎ shows one service's calls.
        </p>
      )}
      <div className="card map-body">
        <Viewport key={center?.id} size={layout} legend={<Legend detailed={layout.detailed} />}>
          <Drawing layout={layout} center={center} pointing={pointing} />
        </Viewport>
        <aside className="map-tables" aria-label="Numbers">
          <TrafficTable title="Services" items={graph.services} pointing={pointing} />
          <TrafficTable title="Calls" items={graph.calls} pointing={pointing} />
        </aside>
      </div>
    </div>
  );
}

function Legend({ detailed }: { detailed: boolean }): ReactNode {
  return (
    <p className="map-legend muted">
      <span>{detailed ? "Rate, P95 latency and errors." : "◎ shows one service's calls with their numbers."} A click opens the query.</span>
      <span data-health="some"><i /> Some errors</span>
      <span data-health="bad"><i /> 5% or more</span>
    </p>
  );
}
