import { expect, test } from "vitest";
import { randomSketches, spanOf, traceOf, type Sketch } from "./testtrace";
import { criticalPath, criticalTime, operationsOf, selfTime } from "./timing";
import type { Interval } from "./tree";

function pathOf(sketches: Sketch[]): string {
  const parts = [...criticalPath(traceOf(sketches))].flatMap(([span, { own }]) => own.map((part) => ({ ...part, key: span.key })));
  return parts.sort((a, b) => a.start - b.start).map(({ key, start, end }) => `${key} ${start}-${end}`).join(", ");
}

test.each<[string, Sketch[], string]>([
  ["calls in turn", [["a", "", 0, 100], ["b", "a", 10, 40], ["c", "a", 50, 90]], "a 0-10, b 10-40, a 40-50, c 50-90, a 90-100"],
  ["the slower of two at once", [["a", "", 0, 100], ["b", "a", 10, 40], ["c", "a", 10, 100]], "a 0-10, c 10-100"],
  ["calls that overlap", [["a", "", 0, 100], ["b", "a", 0, 60], ["c", "a", 50, 100], ["d", "b", 40, 58]], "b 0-40, d 40-50, c 50-100"],
  ["a child that outlasts its parent", [["a", "", 0, 50], ["b", "a", 30, 90], ["c", "a", 60, 70]], "a 0-30, b 30-50"],
  ["a consumer that was not waited for", [["a", "", 0, 50], ["b", "a", 30, 90, { kind: 5 }]], "a 0-50"],
  ["several roots", [["a", "", 0, 30], ["b", "gone", 10, 20], ["c", "", 50, 60]], "a 0-30, c 50-60"],
  ["a child without a start", [["a", "", 0, 30], ["b", "a", 0, 0, { startTimeUnixNano: "0", endTimeUnixNano: "9" }]], "a 0-30"],
])("the critical path of %s", (_, sketches, expected) => {
  expect(pathOf(sketches)).toBe(expected);
});

test("in random traces, self time agrees with a count of nanoseconds, and the path takes each at most once", () => {
  const covers = (moment: number) => (part: Interval): boolean => part.start <= moment && moment < part.end;
  for (let seed = 0; seed < 300; seed++) {
    const trace = traceOf(randomSketches(seed));
    const path = criticalPath(trace);
    const moments = Array.from({ length: trace.duration }, (_, i) => i);
    const counted = trace.spans.map((span) => moments.filter((t) => covers(t)(span) && !span.children.some(covers(t))).length);
    expect(trace.spans.map(selfTime), `seed ${seed}`).toEqual(counted);
    const parts = [...path.values()].flatMap((part) => part.own);
    expect(moments.map((t) => parts.filter(covers(t)).length), `seed ${seed}`).toEqual(moments.map((t) => Number(trace.roots.some(covers(t)))));
  }
});

test("the path runs down a chain of 50,000", () => {
  const trace = traceOf(Array.from({ length: 50_000 }, (_, i): Sketch => [`s${i}`, i ? `s${i - 1}` : "", i, 1e6 - i]));
  const path = criticalPath(trace);
  expect([path.size, criticalTime(path, spanOf(trace, "s7")), criticalTime(path, spanOf(trace, "s49999"))]).toEqual([50_000, 2, 900_002]);
});

test("operations sum their spans' time, and are told apart by service", () => {
  const trace = traceOf([
    ["a", "", 0, 100], ["b", "a", 0, 20, { name: "get" }], ["c", "a", 20, 90, { name: "get" }], ["d", "a", 30, 35, { name: "get", service: "db" }],
  ]);
  const sums = operationsOf(trace, criticalPath(trace)).map(({ heaviest, count, self, critical }) => [heaviest.key, count, self, critical]);
  expect(sums).toEqual([["c", 2, 90, 90], ["a", 1, 10, 10], ["d", 1, 5, 0]]);
});
