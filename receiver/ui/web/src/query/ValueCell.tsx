import type { ReactNode } from "react";
import type { Value } from "../api/types";
import { Menu, type MenuItem } from "../components/Popover";
import { formatValue } from "../lib/format";
import { type Exploring, valueItems } from "./exploring";

/** A cell shows no more of a value than this, and a tooltip no more either. */
const MOST_CHARACTERS = 1000;

interface ValueCellProps {
  exploring: Exploring;
  column: string;
  value: Value;
  /** Shows all of the value, on as many lines as it takes. */
  whole?: boolean;
  more?: MenuItem[];
}

/** A value that opens a menu of ways to filter and group by it. */
export function ValueCell({ exploring, column, value, whole, more = [] }: ValueCellProps): ReactNode {
  const text = formatValue(value).slice(0, whole ? undefined : MOST_CHARACTERS);
  return (
    <Menu
      label={column}
      face={text}
      title={whole ? undefined : text}
      className={`bare value ${whole ? "whole" : "truncate"} ${value === null ? "muted" : ""}`}
      items={() => [...valueItems(exploring, column, value), ...more]}
    />
  );
}
