import { useMemo, useState, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { Caveats } from "../components/Notices";
import { formatNumber, formatTime, plural } from "../lib/format";
import { useZone } from "../lib/preferences";
import { useTitle } from "../lib/router";
import type { TimeRange } from "../lib/timeRange";
import { CopyButton } from "./FieldList";
import { SidePanel, type Tab } from "./SidePanel";
import { Toolbar } from "./Toolbar";
import type { Flaw } from "./tree";
import { useExplorer, type Explorer } from "./useExplorer";
import type { Logs } from "./useLogs";
import type { Fetched } from "./useTrace";
import { Waterfall } from "./Waterfall";
import { flawWordings, formatNanos, nameOf, summarizeFlaw } from "./wording";

interface Props {
  id: string;
  fetched: Fetched;
  logs: Logs;
  range: TimeRange;
  /** Goes among the heading's buttons. */
  children: ReactNode;
}

/** A file outlives the notice on the page, so its name says if it is incomplete. */
function download(id: string, { resourceSpans, missing }: Fetched): void {
  const href = URL.createObjectURL(new Blob([JSON.stringify({ resourceSpans }), "\n"], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `trace-${id}${missing?.length ? "-incomplete" : ""}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Counts each kind of flaw that the trace has. A click goes to the next span with it. */
function Flaws({ explorer: { trace, step } }: { explorer: Explorer }): ReactNode {
  const found = useMemo(
    () => (Object.keys(flawWordings) as Flaw[])
      .map((flaw) => ({ flaw, spans: trace.spans.filter((span) => span.flaws.includes(flaw)) }))
      .filter(({ spans }) => spans.length > 0),
    [trace],
  );
  return found.length > 0 && (
    <div className="trace-flaws" role="group" aria-label="Irregular spans">
      {found.map(({ flaw, spans }) => (
        <button key={flaw} className={flawWordings[flaw].common ? undefined : "serious"} title="Go to the next" onClick={() => step(spans, 1)}>
          {summarizeFlaw(flaw, spans.length)}
        </button>
      ))}
    </div>
  );
}

export function TraceView({ id, fetched, logs, range, children }: Props): ReactNode {
  const { trace } = fetched;
  const explorer = useExplorer(trace);
  const { selected, unknownSpan } = explorer;
  const zone = useZone();
  const [panelShown, setPanelShown] = useState(true);
  // A tab is chosen for one selection. Selecting another span shows that span.
  const [chosen, choose] = useState<{ tab: Tab; key: string | undefined }>();
  const tab = chosen && chosen.key === selected?.key ? chosen.tab : selected ? "span" : "summary";
  const root = trace.roots.find((span) => !span.otlp.parentSpanId) ?? trace.roots[0];
  const title = root ? nameOf(root) : "";
  useTitle(title.slice(0, 100));

  const openDetails = (focus: boolean): void => {
    choose(undefined);
    if (!focus) return;
    flushSync(() => setPanelShown(true));
    document.getElementById("trace-tabpanel")?.focus();
  };

  return (
    <div className="page trace-page">
      <header className="trace-heading">
        <h1 className="truncate"><span className="muted">{root?.source.service}</span> {title}</h1>
        <div className="toolbar">
          <code className="muted">{id}</code>
          <CopyButton label="Copy the trace id" text={id} />
          {children}
          <button title="Save the trace as OTLP JSON" onClick={() => download(id, fetched)}>Download</button>
        </div>
        <div className="trace-facts">
          <strong>{formatNanos(trace.duration)}</strong>
          <span>{plural(trace.spans.length, "span")}</span>
          <span>{plural(explorer.services.size, "service")}</span>
          <span>depth {formatNumber(trace.maxDepth + 1)}</span>
          {trace.origin > 0n && <span>{formatTime(Number(trace.origin / 1_000_000n), zone, { millis: true })}{zone === "utc" && " UTC"}</span>}
          <Flaws explorer={explorer} />
        </div>
      </header>
      <Caveats reply={fetched} />
      {unknownSpan && <p className="notice" role="status">This trace has no span {unknownSpan.slice(0, 64)}. It may not have arrived yet.</p>}
      <Toolbar explorer={explorer}>
        <button aria-pressed={panelShown} onClick={() => setPanelShown(!panelShown)}>Details</button>
      </Toolbar>
      <div className="card trace-body">
        <Waterfall explorer={explorer} logs={logs} onOpen={openDetails} />
        {panelShown && <SidePanel explorer={explorer} logs={logs} range={range} tab={tab} onTab={(next) => choose({ tab: next, key: selected?.key })} />}
      </div>
    </div>
  );
}
