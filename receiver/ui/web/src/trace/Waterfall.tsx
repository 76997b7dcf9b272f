import { defaultRangeExtractor, useVirtualizer } from "@tanstack/react-virtual";
import { useEffect, useEffectEvent, useRef, useState, type CSSProperties, type KeyboardEvent, type ReactNode } from "react";
import { countBefore, countBelow, isFolded, subtreeOf } from "./folding";
import { useWheelZoom } from "./gestures";
import { indentLevels, rowHeight, rowId, SpanRow } from "./SpanRow";
import { Splitter } from "./Splitter";
import { gridOf, Overview, Ruler } from "./Timeline";
import { FoldButtons } from "./Toolbar";
import type { Span } from "./tree";
import type { Explorer } from "./useExplorer";
import type { Logs } from "./useLogs";
import { scaled } from "./zoom";

interface Props {
  explorer: Explorer;
  logs: Logs;
  /** Shows the selected span's details, and with focus moves there. */
  onOpen: (focus: boolean) => void;
}

export function Waterfall({ explorer, logs, onOpen }: Props): ReactNode {
  const { trace, visible, selected, revealed, select, folding, fold, matches, view, services } = explorer;
  const scroller = useRef<HTMLDivElement>(null);
  const grid = useRef<HTMLDivElement>(null);
  const [namesWidth, setNamesWidth] = useState(() => Math.round(Math.max(innerWidth * 0.27, 200)));

  // The selected span's row, or that of the folded span which hides it.
  const rowOf = (span: Span): number => countBefore(visible, span.index + 1) - 1;
  const activeRow = selected ? rowOf(selected) : -1;
  const active = visible[activeRow];

  const virtualizer = useVirtualizer({
    count: visible.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 8,
    // aria-activedescendant must name an element, also when that is scrolled out of view.
    rangeExtractor: (range) => [...new Set([...defaultRangeExtractor(range), ...(active ? [activeRow] : [])])].sort((a, b) => a - b),
  });

  const scrollTo = useEffectEvent((span: Span) => {
    const { current: element } = scroller;
    if (!element) return;
    const top = rowOf(span) * rowHeight;
    const nearest = Math.min(Math.max(element.scrollTop, top + rowHeight - element.clientHeight), top);
    element.scrollTop = Math.abs(nearest - element.scrollTop) > 2 * rowHeight ? top - element.clientHeight / 3 : nearest;
  });
  useEffect(() => revealed && scrollTo(revealed.span), [revealed]);
  useEffect(() => {
    scroller.current?.focus({ preventScroll: true });
  }, []);

  useWheelZoom(scroller, (factor, { clientX }) => {
    const { left = 0, width = 1 } = grid.current?.getBoundingClientRect() ?? {};
    explorer.zoom(scaled(view, 1 / factor, Math.min(Math.max((clientX - left) / width, 0), 1)));
  });

  const onKeyDown = (event: KeyboardEvent): void => {
    const page = Math.floor(event.currentTarget.clientHeight / rowHeight) - 1;
    const go = (span: Span | undefined): void => span && select(span, { passing: selected !== undefined });
    const goToRow = (row: number): void => go(visible[Math.min(Math.max(row, 0), visible.length - 1)]);
    const unfolded = active && active.descendants > 0 && !isFolded(folding, active);
    const actions: Record<string, () => void> = {
      ArrowDown: () => goToRow(activeRow + 1),
      ArrowUp: () => goToRow(activeRow - 1),
      PageDown: () => goToRow(activeRow + page),
      PageUp: () => goToRow(activeRow - page),
      Home: () => goToRow(0),
      End: () => goToRow(Infinity),
      ArrowLeft: () => (unfolded ? fold([active], true) : go(active?.parent)),
      ArrowRight: () => (unfolded ? goToRow(activeRow + 1) : active && fold([active], false)),
      " ": () => active && fold([active], Boolean(unfolded)),
      "*": () => active && fold(subtreeOf(trace, active), false),
      Enter: () => onOpen(true),
    };
    const action = actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };

  const indent = Math.min(14, Math.max(5, Math.floor((0.36 * namesWidth) / Math.min(trace.maxDepth || 1, indentLevels))));
  return (
    <section className="waterfall" aria-label="Waterfall" style={{ "--names": `${namesWidth}px`, "--indent": `${indent}px` } as CSSProperties}>
      <div className="waterfall-head">
        <FoldButtons explorer={explorer} />
        <Overview explorer={explorer} />
        <div className="waterfall-names">
          Service and span
          <Splitter label="Width of the names" side="left" width={namesWidth} onResize={setNamesWidth} />
        </div>
        <div className="number">Duration</div>
        <div className="number" title="The time in which none of its children ran">Self</div>
        <Ruler explorer={explorer} />
      </div>
      <div
        ref={scroller} className="waterfall-rows" role="tree" aria-label="Spans" tabIndex={0}
        aria-activedescendant={active && rowId(active)} onKeyDown={onKeyDown} onClick={() => onOpen(false)}
      >
        <div role="presentation" style={{ height: visible.length * rowHeight }}>
          <div ref={grid} className="waterfall-grid" aria-hidden>
            {gridOf(view).map(({ share, label }) => <i key={label} style={{ left: `${100 * share}%` }} />)}
          </div>
          {virtualizer.getVirtualItems().map(({ index: row }) => {
            const span = visible[row];
            if (!span) return null;
            const folded = isFolded(folding, span);
            return (
              <SpanRow
                key={span.index} {...{ trace, span, row, folded, view, select, fold }}
                color={services.get(span.source.service) ?? 0}
                selected={span === active}
                matched={matches && matches[countBefore(matches, span.index)] === span}
                hiddenMatches={matches && folded ? countBelow(matches, span) : 0}
                critical={explorer.showsPath ? explorer.path.get(span) : undefined}
                logs={logs.bySpan.get(span.otlp.spanId ?? "")}
              />
            );
          })}
        </div>
      </div>
      {visible.length === 0 && <p className="waterfall-none muted">No span matches the search.</p>}
    </section>
  );
}
