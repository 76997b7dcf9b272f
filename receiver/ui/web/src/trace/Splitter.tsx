import type { ReactNode } from "react";
import { drag } from "./gestures";

interface Props {
  label: string;
  /** The pane's width in pixels. */
  width: number;
  onResize: (width: number) => void;
  /** Where the pane lies. */
  side: "left" | "right";
}

const [least, most] = [200, 900];

export function Splitter({ label, width, onResize, side }: Props): ReactNode {
  const moveBy = (dx: number): void => onResize(Math.min(Math.max(width + (side === "left" ? dx : -dx), least), most));
  return (
    <div
      className="splitter" role="separator" tabIndex={0} aria-orientation="vertical" aria-label={label}
      aria-valuenow={Math.round(width)} aria-valuemin={least} aria-valuemax={most}
      onPointerDown={(event) => drag(event, { move: moveBy })}
      onKeyDown={({ key }) => {
        if (key === "ArrowLeft" || key === "ArrowRight") moveBy(key === "ArrowLeft" ? -24 : 24);
      }}
    />
  );
}
