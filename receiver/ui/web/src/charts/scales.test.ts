import { expect, test } from "vitest";
import { Bins } from "./bins";
import { Grid } from "./grid";

test("the first and last buckets are cut to the range", () => {
  const grid = new Grid({ start_time: 105, end_time: 131, granularity: 10 });
  expect(Array.from({ length: grid.buckets }, (_, bucket) => grid.isShort(bucket))).toEqual([true, false, false, true]);
  expect(grid.span(3, 0)).toEqual({ start: 105, end: 131 });
  expect([-1, 0.19, 0.2, 1].map((across) => grid.bucketAt(across))).toEqual([0, 0, 1, 3]);
});

test.each([1, 1 / 8, 2 ** -20])("a band on a log scale with a step of %f has all of its bin, and little more", (step) => {
  const bins = new Bins({ min_value: 2, max_value: 2 + 10 * step, step_size: step, counts: Array<number>(10).fill(1) }, true);
  for (let bin = 0; bin < 9; bin++) {
    const { low = NaN, high = NaN } = bins.band(bin);
    for (const slack of [2 + bin * step - Math.log10(low), Math.log10(high) - (2 + (bin + 1) * step)]) {
      expect(slack).toBeGreaterThanOrEqual(0);
      expect(slack).toBeLessThan(step / 20);
    }
  }
  expect(bins.band(9, 0)).toEqual({ low: 100, high: undefined });
});
