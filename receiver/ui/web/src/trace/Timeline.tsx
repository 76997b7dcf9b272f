import { useEffect, useRef, useState, type CSSProperties, type PointerEvent, type ReactNode } from "react";
import { SERIES_COLORS, themeValue, useTheme } from "../lib/preferences";
import { drag } from "./gestures";
import { lengthOf } from "./timing";
import type { Interval } from "./tree";
import type { Explorer } from "./useExplorer";
import { fitted, panned, shareOf, tickLabel, ticksOf, timeAt } from "./zoom";

/** Places an element by shares of its track. */
export function placed({ start, end }: Interval): CSSProperties {
  return { left: `${100 * start}%`, width: `${100 * (end - start)}%` };
}

/** Dragging across an element that shows a stretch of time zooms to a part of it. */
function useBrush(shown: Interval, zoom: Explorer["zoom"]): [brush: ReactNode, begin: (press: PointerEvent) => void] {
  const [brush, setBrush] = useState<Interval>();
  const begin = (press: PointerEvent): void => {
    const { left, width } = press.currentTarget.getBoundingClientRect();
    const from = (press.clientX - left) / width;
    const shares = (dx: number): Interval => ({ start: Math.max(Math.min(from, from + dx / width), 0), end: Math.min(Math.max(from, from + dx / width), 1) });
    drag(press, {
      move: (dx) => setBrush(shares(dx)),
      cancel: () => setBrush(undefined),
      end(dx) {
        setBrush(undefined);
        if (Math.abs(dx) > 2) zoom({ start: timeAt(shown, shares(dx).start), end: timeAt(shown, shares(dx).end) });
      },
    });
  };
  return [brush && <div className="time-brush" style={placed(brush)} />, begin];
}

/** The canvas is stretched to fit, so it is painted once for any width. */
const [canvasWidth, canvasHeight] = [1400, 72];

/** The whole trace in small, with the part that is in view. */
export function Overview({ explorer: { trace, services, failures, view, zoomed, zoom } }: { explorer: Explorer }): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();
  const whole = fitted({ start: 0, end: trace.duration }, trace.duration);
  const [brush, beginBrush] = useBrush(whole, zoom);

  useEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    const colors = Array.from({ length: SERIES_COLORS }, (_, i) => themeValue(`--series-${i}`));
    const [scale, pitch] = [canvasWidth / whole.end, Math.min((canvasHeight - 3) / trace.spans.length, 8)];
    const paint = (color: string, spans: (Interval & { index: number })[]): void => {
      context.fillStyle = color;
      let last = { x: 0, y: -1, width: 0 };
      for (const span of spans) {
        const bar = { x: Math.floor(span.start * scale), y: Math.floor(span.index * pitch), width: Math.max(Math.ceil(lengthOf(span) * scale), 4) };
        if (bar.y === last.y && bar.x >= last.x && bar.x + bar.width <= last.x + last.width) continue;
        context.fillRect(bar.x, bar.y, bar.width, Math.max(Math.floor(pitch * 0.8), 3));
        last = bar;
      }
    };
    context.clearRect(0, 0, canvasWidth, canvasHeight);
    colors.forEach((color, i) => paint(color, trace.spans.filter((span) => (services.get(span.source.service) ?? 0) % SERIES_COLORS === i)));
    // Where many spans share a line, whole red bars would hide all else, so only their ends are marked.
    paint(themeValue("--danger"), pitch < 1 ? failures.map(({ index, end }) => ({ index, start: end - 12 / scale, end })) : failures);
  }, [trace, services, failures, whole.end, theme]);

  const beginPan = (press: PointerEvent): void => {
    press.stopPropagation();
    const width = ((canvas.current?.clientWidth ?? 0) * lengthOf(view)) / whole.end;
    drag(press, { move: (dx) => zoom(panned(view, dx / width)) });
  };

  return (
    <div className="trace-overview" title="Drag to zoom. Double-click to see the whole trace." onPointerDown={beginBrush} onDoubleClick={() => zoom(undefined)}>
      <canvas ref={canvas} width={canvasWidth} height={canvasHeight} role="img" aria-label="Overview of the trace" />
      {zoomed && <div className="time-window" style={placed({ start: shareOf(whole, view.start), end: shareOf(whole, view.end) })} onPointerDown={beginPan} />}
      {brush}
    </div>
  );
}

/** The times that are labelled and have a line, as shares of the view. Long labels leave room for fewer. */
export function gridOf(view: Interval): { share: number; label: string }[] {
  const { step, times } = ticksOf(view, view.end > 100 * lengthOf(view) ? 4 : 7);
  return times.map((time) => ({ share: shareOf(view, time), label: tickLabel(time, step, view) }));
}

export function Ruler({ explorer: { view, zoom } }: { explorer: Explorer }): ReactNode {
  const [brush, beginBrush] = useBrush(view, zoom);
  return (
    <div className="trace-ruler" title="Drag to zoom" onPointerDown={beginBrush} onDoubleClick={() => zoom(undefined)}>
      {gridOf(view).filter(({ share }) => share < 0.92).map(({ share, label }) => (
        <span key={label} style={{ left: `${100 * share}%` }}>{label}</span>
      ))}
      {brush}
    </div>
  );
}
