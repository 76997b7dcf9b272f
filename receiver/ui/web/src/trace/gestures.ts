import { useEffect, useEffectEvent, type PointerEvent as ReactPointerEvent, type RefObject } from "react";

/** A press that moves less than this many pixels is a click. */
const slack = 4;

interface DragHandlers {
  /** Gets the pixels moved since the press. */
  move: (dx: number, dy: number) => void;
  end?: (dx: number) => void;
  cancel?: () => void;
}

/** Follows a press of the main button until it is released. A drag takes the pointer, so that it ends in no click on a child. */
export function drag(press: ReactPointerEvent, { move, end, cancel }: DragHandlers): void {
  if (press.button !== 0) return;
  const { currentTarget: element, clientX, clientY, pointerId } = press;
  const listening = new AbortController();
  const { signal } = listening;
  let moved = false;
  addEventListener("pointermove", (event) => {
    const [dx, dy] = [event.clientX - clientX, event.clientY - clientY];
    if (!moved && Math.hypot(dx, dy) < slack) return;
    if (!moved && element.isConnected) element.setPointerCapture(pointerId);
    moved = true;
    move(dx, dy);
  }, { signal });
  addEventListener("pointerup", (event) => {
    listening.abort();
    if (moved) end?.(event.clientX - clientX);
  }, { signal });
  addEventListener("pointercancel", () => {
    listening.abort();
    cancel?.();
  }, { signal });
}

/** Calls zoom, with a factor above 1 to zoom in, for a pinch or a turn of the wheel with Ctrl or ⌘. The page itself does not zoom. */
export function useWheelZoom(target: RefObject<HTMLElement | null>, zoom: (factor: number, event: WheelEvent) => void): void {
  const onWheel = useEffectEvent((event: WheelEvent) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(-Math.max(-30, Math.min(event.deltaY, 30)) / 100), event);
  });
  useEffect(() => {
    const element = target.current;
    const listener = (event: WheelEvent): void => onWheel(event);
    element?.addEventListener("wheel", listener, { passive: false });
    return () => element?.removeEventListener("wheel", listener);
  }, [target]);
}
