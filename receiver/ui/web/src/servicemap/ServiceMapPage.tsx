import "./servicemap.css";
import { useMemo, useRef, useState, type ReactNode } from "react";
import { ALL_DATASETS, scanPath } from "../api/client";
import type { QueryReply, Spec } from "../api/types";
import { useScan, type Run, type Scanning } from "../api/useScan";
import { LiveToggle, useLive } from "../components/LiveToggle";
import { NoRows } from "../components/NoRows";
import { Caveats, ErrorNotice } from "../components/Notices";
import { RunStatus } from "../components/RunStatus";
import { formatNumber, plural } from "../lib/format";
import { queryLink } from "../lib/links";
import { linkWith, useRoute, useTitle } from "../lib/router";
import { useShortcuts } from "../lib/shortcuts";
import { rangeSpec, spanOf, useShownSpan, useTimeRange, type TimeRange } from "../lib/timeRange";
import { Drawing, type Pointing } from "./Drawing";
import { callsSpec, graphOf, groupLimit, neighbourhood, servicesSpec, specOf, trimmed, type Call, type Graph, type Service } from "./graph";
import { layOut } from "./layout";
import { TrafficTable } from "./TrafficTable";
import { Viewport } from "./Viewport";
import { titleOf } from "./wording";

/** More than this cannot be read, and is slow to lay out. */
const [mostServices, mostCalls] = [150, 300];

function useGroups(spec: Spec, range: TimeRange): Scanning<QueryReply, null> {
  return useScan({ path: scanPath("query", ALL_DATASETS, { series: "false" }), body: { ...spec, ...rangeSpec(range) }, asked: null }, { live: useLive() });
}

export function ServiceMapPage(): ReactNode {
  useTitle("Service map");
  const range = useTimeRange();
  const [services, calls] = [useGroups(servicesSpec, range), useGroups(callsSpec, range)];
  const runs = [calls, services];
  const run: Run = {
    ...(runs.find(({ state }) => state !== "done") ?? calls),
    cancel: () => runs.forEach(({ cancel }) => cancel()),
    again: () => runs.forEach(({ again }) => again()),
  };
  const [servicesReply, callsReply] = [services.answer?.reply, calls.answer?.reply];
  const graph = useMemo(() => servicesReply && callsReply && graphOf(servicesReply, callsReply), [servicesReply, callsReply]);
  const replies = runs.flatMap(({ answer }) => answer?.reply ?? []);
  const cut = replies.some((reply) => reply.data.results.length === groupLimit);
  useShownSpan(run.state === "done" && callsReply ? spanOf(callsReply.query) : undefined);

  const [search, setSearch] = useState("");
  const input = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => input.current?.select(), "Ctrl+Enter": run.again });

  return (
    <div className="page map-page">
      <div className="toolbar">
        <h1>Service map</h1>
        <input ref={input} type="search" aria-label="Find a service" aria-keyshortcuts="/" placeholder="Find a service" value={search} onChange={(event) => setSearch(event.target.value)} />
        <button onClick={run.again}>Refresh</button>
        <LiveToggle />
        <RunStatus run={run} reply={callsReply} />
      </div>
      <ErrorNotice error={run.error} />
      {graph && callsReply && (
        <div className="answer" data-stale={run.state !== "done"} aria-busy={run.state === "running"}>
          <Caveats reply={{
            missing: [...new Set(replies.flatMap((reply) => reply.missing ?? []))],
            warnings: cut ? [`Only the ${formatNumber(groupLimit)} busiest services, and as many pairs of them, were read.`] : [],
          }} />
          {graph.services.length > 0 ? <ServiceMap graph={graph} range={range} search={search} /> : (
            <NoRows title="No spans in this time range" span={spanOf(callsReply.query)}>
              <p>The map is drawn from traces: a span whose parent is of another service is a call.</p>
            </NoRows>
          )}
        </div>
      )}
    </div>
  );
}

function ServiceMap({ graph: whole, range, search }: { graph: Graph; range: TimeRange; search: string }): ReactNode {
  const isolated = useRoute().params.get("service");
  const center = whole.services.find((service) => service.id === isolated);
  const graph = useMemo(() => (center ? neighbourhood(whole, center) : whole), [whole, center]);
  const layout = useMemo(() => layOut(trimmed(graph, mostServices, mostCalls)), [graph]);
  const [pointed, point] = useState<{ graph: Graph; item: Service | Call | undefined }>();

  const pointing: Pointing = {
    active: pointed?.graph === graph ? pointed.item : undefined,
    onActive: (item) => point({ graph, item }),
    queryOf: (item) => queryLink({ spec: specOf(item), range }),
    isolating: (service) => linkWith({ service: service === center ? undefined : service.id }),
    matches: (item) => titleOf(item).toLowerCase().includes(search.trim().toLowerCase()),
  };

  return (
    <>
      {isolated !== null && (
        <p className="toolbar map-center" role="status">
          <span className="truncate">{center ? <>The callers and callees of <strong>{center.name}</strong></> : `The service ${isolated} has no spans in this time range.`}</span>
          <a href={linkWith({ service: undefined })}>Show all services</a>
        </p>
      )}
      {(layout.boxes.length < graph.services.length || layout.lines.length < graph.calls.length) && (
        <p className="notice" role="status">
          The map draws {formatNumber(layout.boxes.length)} of {plural(graph.services.length, "service")} and {formatNumber(layout.lines.length)} of {plural(graph.calls.length, "call")}:
          those with the most errors, then the busiest. The tables have all, and ◎ shows one service's calls.
        </p>
      )}
      <div className="card map-body">
        <Viewport key={`${center?.id} ${layout.width} ${layout.height}`} size={layout} legend={<Legend detailed={layout.detailed} />}>
          <Drawing layout={layout} center={center} pointing={pointing} />
        </Viewport>
        <aside className="map-tables" aria-label="Numbers">
          <TrafficTable title="Services" items={graph.services} pointing={pointing} />
          <TrafficTable title="Calls" items={graph.calls} pointing={pointing} />
        </aside>
      </div>
    </>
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
