import type { ReactNode } from "react";

/** An SVG path through points in a unit square, with y upwards. It breaks where there is no point, and a lone point is a dot. */
export function pathThrough(points: ([x: number, y: number] | null)[]): string {
  return points.map((point, i) => (point ? `${points[i - 1] ? "L" : "M"}${point[0].toFixed(4)} ${(1 - point[1]).toFixed(4)}h0` : "")).join("");
}

export function UnitPath({ className, color, path }: { className: string; color: string; path: string }): ReactNode {
  return (
    <svg className={`unit-path ${className}`} style={{ color }} viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden>
      <path d={path} />
    </svg>
  );
}

/** A small line on a scale from 0 to its greatest value. */
export function Sparkline({ values, color }: { values: (number | null)[]; color: string }): ReactNode {
  const top = Math.max(...values.map((value) => value ?? 0)) || 1;
  return <UnitPath className="sparkline" color={color} path={pathThrough(values.map((value, i) => (value === null ? null : [i / (values.length - 1 || 1), value / top])))} />;
}

/** A small histogram. A bin that has anything shows, however little. */
export function SparkBars({ counts, color }: { counts: number[]; color: string }): ReactNode {
  const [top, width] = [Math.max(...counts), 1 / counts.length];
  const bars = counts.map((count, i) => (count ? `M${i * width} 1v${-Math.max(count / top, 0.08)}h${width}V1z` : ""));
  return <UnitPath className="sparkline bars" color={color} path={bars.join("")} />;
}
