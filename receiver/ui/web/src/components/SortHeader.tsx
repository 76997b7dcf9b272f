import type { ReactNode } from "react";

export type Direction = "ascending" | "descending";

interface SortHeaderProps {
  label: string;
  numeric?: boolean;
  /** The direction, if the table is sorted by this column. */
  sorted: Direction | undefined;
  onSort: (direction: Direction) => void;
  children?: ReactNode;
}

export function SortHeader({ label, numeric, sorted, onSort, children }: SortHeaderProps): ReactNode {
  const next = sorted ? (sorted === "descending" ? "ascending" : "descending") : numeric ? "descending" : "ascending";
  return (
    <th className={numeric ? "number" : undefined} aria-sort={sorted}>
      <button type="button" className="bare truncate" title={label} onClick={() => onSort(next)}>
        {label}
        <span aria-hidden>{sorted && (sorted === "descending" ? " ↓" : " ↑")}</span>
      </button>
      {children}
    </th>
  );
}
