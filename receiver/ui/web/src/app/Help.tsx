import type { ReactNode } from "react";
import { Icon } from "../components/Icon";
import { Popover } from "../components/Popover";
import { useRoute } from "../lib/router";
import { useShortcuts } from "../lib/shortcuts";
import { TIMED_PAGES } from "./TimePicker";

const BUTTON_ID = "help";

const CHARTED = ["/", "/query"];

/** A key that lists no pages works on all. The trace and the map show their own keys. */
const KEYS: [keys: string[], meaning: string, pages?: string[]][] = [
  [["1", "2", "3", "4"], "Services, Query, Service map, History"],
  [["s"], "Copy the link"],
  [["t"], "Choose the time range", TIMED_PAGES],
  [["[", "]"], "Earlier, later", TIMED_PAGES],
  [["z"], "A longer time range", TIMED_PAGES],
  [["Ctrl", "Enter"], "Run again", TIMED_PAGES],
  [["Esc"], "Cancel the run", ["/query"]],
  [["/"], "Add a filter", ["/query"]],
  [["Tab"], "Take a suggestion and type on", ["/query"]],
  [["←", "→", "↑", "↓"], "Move in a chart. With Shift, mark a stretch", CHARTED],
  [["Enter"], "In a chart: traces, BubbleUp or zoom", CHARTED],
];

export function Help(): ReactNode {
  const { path } = useRoute();
  useShortcuts({ "?": () => document.getElementById(BUTTON_ID)?.click() });
  return (
    <Popover id={BUTTON_ID} className="quiet square" label="Keys" aria-label="Keys" title="Keys" face={<Icon name="help" />}>
      {() => (
        <dl className="keys">
          {KEYS.filter(([, , pages]) => pages?.includes(path) ?? true).map(([keys, meaning]) => (
            <div key={meaning}>
              <dt>
                {keys.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{meaning}</dd>
            </div>
          ))}
        </dl>
      )}
    </Popover>
  );
}
