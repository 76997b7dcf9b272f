import { useState, type KeyboardEvent, type ReactNode } from "react";
import { formatNumber } from "../lib/format";
import type { TimeRange } from "../lib/timeRange";
import { LogList } from "./LogList";
import { SpanDetails } from "./SpanDetails";
import { Splitter } from "./Splitter";
import { Summary } from "./Summary";
import { focusWaterfall } from "./Toolbar";
import type { Explorer } from "./useExplorer";
import type { Logs } from "./useLogs";

const tabs = ["summary", "span", "logs", "keys"] as const;
export type Tab = (typeof tabs)[number];

const keys: [keys: string[], action: string][] = [
  [["↑", "↓", "PgUp", "PgDn", "Home", "End"], "Select a span"],
  [["←", "→", "Space"], "Collapse or expand it"],
  [["*"], "Expand all below it"],
  [[",", "."], "Collapse or expand one level"],
  [["<", ">"], "Collapse or expand all"],
  [["Enter", "Esc"], "Go to its details, and back"],
  [["/"], "Search"],
  [["n", "N"], "Next or previous match"],
  [["m"], "Show only matches"],
  [["e", "E"], "Next or previous error"],
  [["c"], "Show the critical path"],
  [["+", "-"], "Zoom, as Ctrl and the wheel do"],
  [["a", "d"], "Move back or on in time"],
  [["z", "0"], "Zoom to the span, or the whole trace"],
];

function Keys(): ReactNode {
  return (
    <table className="trace-keys" aria-label="Keys">
      <tbody>
        {keys.map(([names, action]) => <tr key={action}><td>{action}</td><td>{names.map((name) => <kbd key={name}>{name}</kbd>)}</td></tr>)}
      </tbody>
    </table>
  );
}

interface Props {
  explorer: Explorer;
  logs: Logs;
  range: TimeRange;
  tab: Tab;
  onTab: (tab: Tab) => void;
}

export function SidePanel({ explorer, logs, range, tab, onTab }: Props): ReactNode {
  const { trace, selected, select } = explorer;
  const [width, setWidth] = useState(() => Math.round(Math.min(Math.max(innerWidth * 0.28, 300), 560)));
  const [narrowing, setNarrowing] = useState("");
  const titles = { summary: "Summary", span: "Span", logs: `Logs ${logs.list.length > 0 ? formatNumber(logs.list.length) : ""}${logs.loadMore ? "+" : ""}`, keys: "Keys" };

  const onArrow = ({ key }: KeyboardEvent): void => {
    const next = tabs.at((tabs.indexOf(tab) + (key === "ArrowLeft" ? -1 : 1)) % tabs.length);
    if (!next || (key !== "ArrowLeft" && key !== "ArrowRight")) return;
    onTab(next);
    document.getElementById(`trace-tab-${next}`)?.focus();
  };
  const goTo: Explorer["select"] = (span) => {
    select(span);
    onTab("span");
    focusWaterfall();
  };

  return (
    <aside className="trace-panel" aria-label="Details" style={{ width }} onKeyDown={({ key }) => key === "Escape" && focusWaterfall()}>
      <Splitter label="Width of the details" side="right" width={width} onResize={setWidth} />
      <div className="trace-tabs" role="tablist" onKeyDown={onArrow}>
        {tabs.map((name) => (
          <button key={name} id={`trace-tab-${name}`} role="tab" aria-selected={name === tab} aria-controls="trace-tabpanel" tabIndex={name === tab ? 0 : -1} onClick={() => onTab(name)}>
            {titles[name]}
          </button>
        ))}
      </div>
      <div key={tab} id="trace-tabpanel" role="tabpanel" aria-labelledby={`trace-tab-${tab}`} tabIndex={0}>
        {tab === "summary" && <Summary explorer={explorer} onSelect={goTo} />}
        {tab === "span" && !selected && <p className="empty">Select a span to see its fields, events, links and logs.</p>}
        {tab === "span" && selected && <SpanDetails explorer={explorer} span={selected} logs={logs} range={range} narrowing={narrowing} onNarrow={setNarrowing} />}
        {tab === "logs" && <LogList logs={logs} trace={trace} range={range} onSelect={goTo} />}
        {tab === "keys" && <Keys />}
      </div>
    </aside>
  );
}
