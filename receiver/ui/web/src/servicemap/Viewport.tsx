import { useLayoutEffect, useRef, useState, type PointerEvent, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { useShortcuts } from "../lib/shortcuts";
import { drag, useWheelZoom } from "../trace/gestures";
import type { Size } from "./layout";

/** A drawing starts no smaller than this, at which its text can still be read. */
const readable = 0.62;

/** Shows a drawing that can be dragged, scrolled and zoomed. It starts fitted to the space. */
export function Viewport({ size, legend, children }: { size: Size; legend: ReactNode; children: ReactNode }): ReactNode {
  const frame = useRef<HTMLDivElement>(null);
  const [space, setSpace] = useState<Size>();
  const [chosen, choose] = useState<number>();
  const fitting = space ? Math.min((space.width - 2) / size.width, (space.height - 2) / size.height, 1.15) : 1;
  const scale = chosen ?? Math.max(fitting, readable);

  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return;
    const measure = (): void => setSpace({ width: element.offsetWidth, height: element.offsetHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);

  const measured = space !== undefined;
  useLayoutEffect(() => {
    frame.current?.scrollTo(0, (frame.current.scrollHeight - frame.current.clientHeight) / 2);
  }, [measured]);

  /** Keeps the point under the pointer, or else the centre, in place. */
  const zoomBy = (factor: number, at?: { clientX: number; clientY: number }): void => {
    const [element, drawing] = [frame.current, frame.current?.firstElementChild];
    if (!element || !drawing) return;
    const [outer, before] = [element.getBoundingClientRect(), drawing.getBoundingClientRect()];
    const { clientX = outer.x + outer.width / 2, clientY = outer.y + outer.height / 2 } = at ?? {};
    flushSync(() => choose(Math.min(Math.max(scale * factor, Math.min(fitting, readable)), 2.5)));
    const after = drawing.getBoundingClientRect();
    const grown = after.width / before.width;
    element.scrollBy(after.x + (clientX - before.x) * grown - clientX, after.y + (clientY - before.y) * grown - clientY);
  };
  const [zoomIn, zoomOut, fit] = [() => zoomBy(1.25), () => zoomBy(0.8), () => choose(fitting)];
  useWheelZoom(frame, zoomBy);
  useShortcuts({ "+": zoomIn, "=": zoomIn, "-": zoomOut, "0": fit });

  const pan = (press: PointerEvent): void => {
    const { currentTarget: element, target, pointerType } = press;
    const { scrollLeft, scrollTop } = element;
    const onScrollbar = target === element && (press.nativeEvent.offsetX >= element.clientWidth || press.nativeEvent.offsetY >= element.clientHeight);
    if (pointerType === "mouse" && !onScrollbar) drag(press, { move: (dx, dy) => element.scrollTo(scrollLeft - dx, scrollTop - dy) });
  };

  return (
    <div className="map-viewport">
      <div ref={frame} className="map-frame" onPointerDown={pan} onDragStart={(event) => event.preventDefault()}>
        <div style={{ width: size.width * scale, height: size.height * scale }}>
          <div className="map-drawing" style={{ width: size.width, height: size.height, scale: String(scale) }}>{children}</div>
        </div>
      </div>
      <div className="map-footer">
        {legend}
        <button className="quiet" aria-label="Zoom out" title="Zoom out (-)" onClick={zoomOut}>−</button>
        <button className="quiet" aria-label="Zoom in" title="Zoom in (+)" onClick={zoomIn}>+</button>
        <button className="quiet" title="Show the whole map (0)" onClick={fit}>Fit</button>
      </div>
    </div>
  );
}
