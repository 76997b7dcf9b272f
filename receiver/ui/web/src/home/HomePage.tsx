import "./home.css";
import { type ReactNode, useMemo, useState } from "react";
import { hasRows, useDatasets } from "../api/schema";
import type { QueryReply } from "../api/types";
import { useScan } from "../api/useScan";
import { LiveToggle, useLive } from "../components/LiveToggle";
import { NoRows } from "../components/NoRows";
import { Caveats, ErrorNotice } from "../components/Notices";
import { RunStatus } from "../components/RunStatus";
import { queryLink } from "../lib/links";
import { navigate, useTitle } from "../lib/router";
import { useShortcuts } from "../lib/shortcuts";
import { spanOf, useShownSpan, useTimeRange } from "../lib/timeRange";
import { Charts } from "../query/Charts";
import { MOST_GROUPS, outputsOf, type QueryAnswer, queryScan } from "../query/request";
import { valueAt } from "../query/series";
import { calculationsOf, labelOf } from "../query/syntax";
import { type Question, viewLink } from "../query/view";
import { SERVICE, servicesQuestion } from "./requests";
import { Services } from "./Services";
import { Welcome } from "./Welcome";

const CHARTED = ["Requests", "Errors", "P99(duration_ms)"];

export function HomePage(): ReactNode {
  useTitle("Services");
  const { data: datasets, error } = useDatasets();
  if (datasets) return hasRows(datasets) ? <Overview datasets={datasets.map(({ name }) => name)} /> : <Welcome />;
  return (
    <div className="page">
      <ErrorNotice error={error} />
    </div>
  );
}

function Overview({ datasets }: { datasets: string[] }): ReactNode {
  const range = useTimeRange();
  const run = useScan<QueryReply, Question>(queryScan(servicesQuestion(range), range), { live: useLive() });
  const { answer } = run;
  const [search, setSearch] = useState("");
  useShownSpan(run.state === "done" && answer ? spanOf(answer.reply.query) : undefined);
  useShortcuts({ "Ctrl+Enter": run.again });
  const missing = answer?.reply.missing; // and no warnings: until some span has failed, they say that there is no column `error`
  return (
    <div className="page">
      <div className="toolbar">
        <h1>Services</h1>
        <input type="search" aria-label="Find a service" placeholder="Find a service" value={search} onChange={({ target }) => setSearch(target.value)} />
        <button type="button" onClick={run.again}>
          Refresh
        </button>
        <LiveToggle />
        <RunStatus run={run} reply={answer?.reply} />
      </div>
      <ErrorNotice error={run.error} />
      {answer && (
        <div className="answer" data-stale={run.state !== "done"} aria-busy={run.state === "running"}>
          <Caveats reply={{ missing }} />
          {answer.reply.data.results.length > 0 ? (
            <Traffic {...{ answer, search }} />
          ) : (
            <NoRows title="No requests in this time range" span={spanOf(answer.reply.query)}>
              <p>Logs and plain events are not requests. Each dataset below leads to all of its rows.</p>
            </NoRows>
          )}
          <OtherDatasets {...{ answer, datasets }} />
        </div>
      )}
    </div>
  );
}

function Traffic({ answer, search }: { answer: QueryAnswer; search: string }): ReactNode {
  const [focus, setFocus] = useState<number>();
  const outputs = useMemo(() => outputsOf(answer.asked).filter(({ label }) => CHARTED.includes(label)), [answer]);
  const { dataset, spec } = answer.asked;
  const charted = { ...spec, calculations: calculationsOf(spec).filter((calculation) => CHARTED.includes(labelOf(calculation))), limit: undefined };
  return (
    <>
      <Charts {...{ answer, outputs, focus }} onSelect={(selection) => navigate(viewLink({ dataset, spec: charted, range: spanOf(answer.reply.query), selection, tab: "traces" }))} />
      <div className="card table-holder">
        <Services {...{ answer, search }} onFocus={setFocus} />
        <p className="table-foot">
          A request is a server, consumer or root span.
          {answer.reply.data.results.length === MOST_GROUPS && ` These are the ${MOST_GROUPS} busiest services.`}
        </p>
      </div>
    </>
  );
}

function OtherDatasets({ answer, datasets }: { answer: QueryAnswer; datasets: string[] }): ReactNode {
  const range = useTimeRange();
  const served = new Set(answer.reply.data.results.map(({ data }) => String(valueAt(data, SERVICE) ?? "unknown_service").trim().toLowerCase()));
  const others = datasets.filter((name) => !served.has(name.toLowerCase()));
  return (
    others.length > 0 && (
      <nav className="toolbar other-datasets" aria-label="Datasets without requests">
        <span className="muted">Datasets without requests in this range</span>
        {others.map((dataset) => (
          <a key={dataset} className="button" href={queryLink({ dataset, range, spec: { calculations: [{ op: "COUNT" }], filters: [] }, tab: "rows" })}>
            <span className="truncate">{dataset}</span>
          </a>
        ))}
      </nav>
    )
  );
}
