import type { ReactNode } from "react";
import { Icon } from "../components/Icon";
import { Popover } from "../components/Popover";
import { useShortcuts } from "../lib/shortcuts";

const BUTTON_ID = "help";

const KEYS: [keys: string[], meaning: string][] = [
  [["1", "2", "3", "4"], "Services, Query, Service map, History"],
  [["/"], "Add a filter"],
  [["Tab"], "Take a suggestion and type on"],
  [["Ctrl", "Enter"], "Run again"],
  [["Esc"], "Cancel the run"],
  [["t"], "Choose the time range"],
  [["[", "]"], "Earlier, later"],
  [["z"], "Zoom out"],
  [["s"], "Copy the link"],
  [["←", "→", "↑", "↓"], "Move in a chart. With Shift, mark a box"],
  [["Enter"], "In a chart: traces, BubbleUp or zoom"],
];

export function Help(): ReactNode {
  useShortcuts({ "?": () => document.getElementById(BUTTON_ID)?.click() });
  return (
    <Popover id={BUTTON_ID} className="quiet square" label="Keys" aria-label="Keys" title="Keys" face={<Icon name="help" />}>
      {() => (
        <dl className="keys">
          {KEYS.map(([keys, meaning]) => (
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
