import type { ReactNode } from "react";
import type { Span } from "./tree";
import { nameOf } from "./wording";

/** More than any row has room for. Laying out a name of 256 KiB would stall scrolling. */
export const longestLabel = 300;

/** A name that is too long loses its middle, since names such as pkg.Service/Method differ at the end. */
export function SpanName({ span }: { span: Span }): ReactNode {
  const name = nameOf(span).slice(0, longestLabel);
  const tail = /(?<=.{8})[/.][^/.]{1,24}$/.exec(name)?.[0] ?? "";
  return (
    <span className="span-name">
      <span className="truncate">{name.slice(0, name.length - tail.length)}</span>
      {tail && <span className="truncate">{tail}</span>}
    </span>
  );
}
