import { expect, test } from "vitest";
import { fitted, marksOf, panned, scaled, tickLabel, ticksOf } from "./zoom";

test("a view stays within its trace, and is never empty", () => {
  expect(fitted(panned({ start: 700, end: 900 }, 1), 1000)).toEqual({ start: 800, end: 1000 });
  expect(fitted(scaled({ start: 100, end: 900 }, 2), 1000)).toEqual({ start: 0, end: 1000 });
  expect(fitted({ start: 5, end: 5 }, 0)).toEqual({ start: 0, end: 10 });
  expect(scaled({ start: 0, end: 1000 }, 0.5, 0.2)).toEqual({ start: 100, end: 600 });
});

test.each([
  [0, 47e6, ["0", "10 ms", "20 ms", "30 ms", "40 ms"]],
  [1_500_000_010, 1_500_002_400, ["1.5000005 s", "1.5000010 s", "1.5000015 s", "1.5000020 s"]],
])("the ticks from %d to %d differ from each other", (start, end, expected) => {
  const { step, times } = ticksOf({ start, end }, 5);
  expect(times.map((time) => tickLabel(time, step, { start, end }))).toEqual(expected);
});

test("marks are clipped to the view, and merged where they would touch", () => {
  const many = Array.from({ length: 50_000 }, (_, i) => ({ start: 2 * i, end: 2 * i + 1 }));
  expect(marksOf([...many, { start: 125e3, end: 2e5 }], { start: 50e3, end: 150e3 })).toEqual([{ start: 0, end: 0.49999 }, { start: 0.75, end: 1 }]);
});
