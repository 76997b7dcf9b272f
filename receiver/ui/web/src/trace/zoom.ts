import { lengthOf } from "./timing";
import type { Interval } from "./tree";

/** The narrowest view, in nanoseconds. */
const narrowest = 10;

/** Moves and shrinks a view until it lies within a trace of this duration. */
export function fitted(view: Interval, duration: number): Interval {
  const whole = Math.max(duration, narrowest);
  // Far from the origin, neighbouring floats are more than a nanosecond apart.
  const length = Math.min(Math.max(Math.round(lengthOf(view)), narrowest, Math.ceil(whole * 2 ** -40)), whole);
  const start = Math.min(Math.max(Math.round(view.start), 0), whole - length);
  return { start, end: start + length };
}

export function timeAt(view: Interval, share: number): number {
  return view.start + share * lengthOf(view);
}

/** Where a time lies in a view: 0 at its start and 1 at its end. */
export function shareOf(view: Interval, time: number): number {
  return (time - view.start) / lengthOf(view);
}

/** Multiplies a view's length, and keeps the time at one share of it in place. */
export function scaled(view: Interval, factor: number, share = 0.5): Interval {
  const start = timeAt(view, share) - share * factor * lengthOf(view);
  return { start, end: start + factor * lengthOf(view) };
}

export function panned(view: Interval, share: number): Interval {
  return { start: timeAt(view, share), end: timeAt(view, 1 + share) };
}

/** Round times in a view, at most so many steps apart from end to end. */
export function ticksOf(view: Interval, most: number): { step: number; times: number[] } {
  const least = Math.max(lengthOf(view) / most, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
  const first = Math.ceil(view.start / step);
  return { step, times: Array.from({ length: Math.floor(view.end / step) - first + 1 }, (_, i) => (first + i) * step) };
}

/** Spells a tick with as many digits as tell it from its neighbours. */
export function tickLabel(time: number, step: number, view: Interval): string {
  if (time === 0) return "0";
  const power = Math.min(Math.floor(Math.log10(view.end) / 3), 3);
  const decimals = Math.max(0, 3 * power - Math.floor(Math.log10(step)));
  return `${(time / 1000 ** power).toFixed(decimals)} ${["ns", "µs", "ms", "s"][power] ?? ""}`;
}

/** Marks closer than this share of the view are drawn as one, which bounds what a row draws. */
const resolution = 1 / 400;

/** Gives the parts of some intervals, which are in order of start, that lie in a view, as shares of it. */
export function marksOf(intervals: Interval[], view: Interval): Interval[] {
  const marks: Interval[] = [];
  for (const interval of intervals) {
    if (interval.end < view.start || interval.start > view.end) continue;
    const start = Math.max(shareOf(view, interval.start), 0);
    const end = Math.min(shareOf(view, interval.end), 1);
    const last = marks.at(-1);
    if (last && start - last.end < resolution) last.end = Math.max(last.end, end);
    else marks.push({ start, end });
  }
  return marks;
}
