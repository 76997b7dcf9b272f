import { useRef, type ReactNode } from "react";
import { formatNumber, plural } from "../lib/format";
import { useShortcuts } from "../lib/shortcuts";
import { countBefore } from "./folding";
import type { Span } from "./tree";
import type { Explorer } from "./useExplorer";
import { panned, scaled } from "./zoom";

export function focusWaterfall(): void {
  document.querySelector<HTMLElement>(".waterfall-rows")?.focus();
}

interface ActionProps {
  label: string;
  shortcut: string;
  run: () => void;
  disabled?: boolean;
  pressed?: boolean;
  className?: string;
  /** A symbol or a shorter text, in place of the label. */
  children?: ReactNode;
}

/** A button that a key also presses. */
function Action({ label, shortcut, run, disabled, pressed, className, children }: ActionProps): ReactNode {
  useShortcuts(disabled ? {} : { [shortcut]: run });
  const keys = /^[A-Z]$/.test(shortcut) ? `Shift+${shortcut}` : shortcut;
  return (
    <button className={className} title={`${label} (${keys})`} aria-label={label} aria-keyshortcuts={keys} aria-pressed={pressed} disabled={disabled} onClick={run}>
      {children ?? label}
    </button>
  );
}

/** "3 of 12" while the selected span is among them. */
function placeAmong(spans: Span[], selected: Span | undefined): string | undefined {
  const before = selected ? countBefore(spans, selected.index) : -1;
  return selected && spans[before] === selected ? `${formatNumber(before + 1)} of ${formatNumber(spans.length)}` : undefined;
}

function Search({ explorer: { search, setSearch, matches, selected, step, onlyMatches, setOnlyMatches } }: { explorer: Explorer }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => input.current?.select() });
  const found = matches ?? [];
  return (
    <div className="joined trace-search" role="search">
      <input
        ref={input} value={search} aria-label="Search spans" aria-keyshortcuts="/" placeholder="Search: text, key=value, >100ms" spellCheck={false}
        onChange={(event) => setSearch(event.target.value)}
        onKeyDown={({ key, shiftKey }) => {
          if (key === "Enter") step(found, shiftKey ? -1 : 1);
          if (key === "Escape") focusWaterfall();
        }}
      />
      <output aria-label="Matches" className="muted">{matches && (placeAmong(found, selected) ?? `${formatNumber(found.length)} found`)}</output>
      <Action label="Previous match" shortcut="N" disabled={found.length === 0} run={() => step(found, -1)}>↑</Action>
      <Action label="Next match" shortcut="n" disabled={found.length === 0} run={() => step(found, 1)}>↓</Action>
      <Action label="Only matches" shortcut="m" disabled={!matches} pressed={onlyMatches} run={() => setOnlyMatches(!onlyMatches)} />
    </div>
  );
}

export function Toolbar({ explorer, children }: { explorer: Explorer; children: ReactNode }): ReactNode {
  const { failures, selected, step, view, zoom, zoomed, showsPath, setShowsPath } = explorer;
  useShortcuts({ a: () => zoom(panned(view, -0.2)), d: () => zoom(panned(view, 0.2)), "=": () => zoom(scaled(view, 0.5)) });
  const place = placeAmong(failures, selected);
  return (
    <div className="toolbar">
      <Search explorer={explorer} />
      {failures.length > 0 && (
        <div className="joined">
          <Action label="Next error" shortcut="e" className="danger" run={() => step(failures, 1)}>
            <span className="error-mark">!</span> {place ? `Error ${place}` : plural(failures.length, "error")} ↓
          </Action>
          <Action label="Previous error" shortcut="E" className="danger" run={() => step(failures, -1)}>↑</Action>
        </div>
      )}
      <Action label="Critical path" shortcut="c" pressed={showsPath} run={() => setShowsPath(!showsPath)}><i className="critical-key" /> Critical path</Action>
      <div className="joined" role="group" aria-label="Zoom">
        <Action label="Zoom out" shortcut="-" disabled={!zoomed} run={() => zoom(scaled(view, 2))}>−</Action>
        <Action label="Zoom in" shortcut="+" run={() => zoom(scaled(view, 0.5))}>+</Action>
        <Action label="Zoom to span" shortcut="z" disabled={!selected} run={() => zoom(selected && scaled(selected, 1.1))} />
        <Action label="Whole trace" shortcut="0" disabled={!zoomed} run={() => zoom(undefined)} />
      </div>
      <span className="spacer" />
      {children}
    </div>
  );
}

export function FoldButtons({ explorer: { foldFrom, deepen } }: { explorer: Explorer }): ReactNode {
  return (
    <div className="fold-buttons" role="group" aria-label="Folding">
      <Action className="quiet" label="Collapse all" shortcut="<" run={() => foldFrom(0)} />
      <Action className="quiet" label="Collapse one level" shortcut="," run={() => deepen(-1)}>− Level</Action>
      <Action className="quiet" label="Expand one level" shortcut="." run={() => deepen(1)}>+ Level</Action>
      <Action className="quiet" label="Expand all" shortcut=">" run={() => foldFrom(Infinity)} />
    </div>
  );
}
