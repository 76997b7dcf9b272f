import { expect, test } from "vitest";
import { epoch, keysOf, randomSketches, spanOf, traceOf, type Sketch } from "./testtrace";
import type { Trace } from "./tree";

function outline(trace: Trace): string[] {
  return trace.spans.map((span) => [" ".repeat(span.depth) + span.key, ...span.flaws].join(" "));
}

test("spans are drawn depth first in order of start, with exact nanoseconds", () => {
  const trace = traceOf([["c", "a", 5, 9], ["d", "b", 2, 3, { status: { code: 2 } }], ["a", "", 0, 10], ["b", "a", 1, 4]]);
  expect(outline(trace)).toEqual(["a", " b", "  d", " c"]);
  expect(trace).toMatchObject({ origin: epoch, duration: 10, maxDepth: 2 });
  expect(trace.spans.map((s) => [s.start, s.end, s.descendants, s.failedBelow])).toEqual([[0, 10, 3, 1], [1, 4, 1, 1], [2, 3, 0, 0], [5, 9, 0, 0]]);
});

test.each<[string, Sketch[], string[]]>([
  ["an orphan", [["a", "", 0, 9], ["b", "gone", 1, 5], ["c", "b", 2, 3]], ["a", "b orphan", " c"]],
  ["several roots", [["b", "", 1, 2], ["a", "", 0, 9]], ["a", "b extraRoot"]],
  ["its own parent", [["a", "a", 0, 9]], ["a cycle"]],
  ["a cycle with a tail", [["t", "c", 0, 1], ["a", "c", 1, 9], ["b", "a", 2, 8], ["c", "b", 3, 7]], ["a cycle", " b", "  c", "   t early"]],
  ["children outside their parent", [["a", "", 2, 5], ["b", "a", 1, 3], ["c", "a", 4, 9]], ["a", " b early", " c late"]],
  ["odd durations", [["a", "", 0, 9], ["b", "a", 1, 1], ["c", "a", 5, 2], ["d", "a", 6, 0, { endTimeUnixNano: "0" }]],
    ["a", " b zeroDuration", " c invalidDuration", " d invalidDuration"]],
  ["no ids", [["", "", 0, 9], ["", "", 1, 2]], ["~1", "~2 extraRoot"]],
  ["a repeated id", [["a", "", 0, 99], ["b", "a", 1, 9], ["b", "a", 20, 29], ["x", "b", 2, 3], ["y", "b", 21, 22]],
    ["a", " b duplicate", "  x", " b~2 duplicate", "  y"]],
  ["an id that a client and its server share", [["b", "", 0, 9, { service: "db" }], ["b", "", 1, 9], ["x", "b", 2, 3, { service: "db" }]],
    ["b duplicate", " x", "b~2 duplicate extraRoot"]],
])("%s", (_, sketches, expected) => {
  expect(outline(traceOf(sketches))).toEqual(expected);
  expect(outline(traceOf(sketches.toReversed()))).toEqual(expected);
});

test("a span without a start stays with its parent and does not stretch the trace", () => {
  const trace = traceOf([
    ["a", "", 0, 100], ["b", "a", 40, 90],
    ["bare", "b", 0, 0, { startTimeUnixNano: "0", endTimeUnixNano: "7" }], ["ended", "b", 0, 60, { startTimeUnixNano: "0" }],
  ]);
  expect(trace.duration).toBe(100);
  expect(spanOf(trace, "bare")).toMatchObject({ start: 40, end: 47, flaws: ["noStart"] });
  expect(spanOf(trace, "ended")).toMatchObject({ start: 40, end: 40, flaws: ["noStart"] });
});

test("an attribute error fails a span only if it is true", () => {
  const failed = [{ boolValue: true }, { stringValue: "true" }, { boolValue: false }].map(
    (value) => traceOf([["a", "", 0, 1, { attributes: [{ key: "error", value }] }]]).spans[0]?.failed,
  );
  expect(failed).toEqual([true, true, false]);
});

test.each<[string, (i: number) => Sketch]>([
  ["chain", (i) => [`s${i}`, i ? `s${i - 1}` : "", i, 1e6 - i]],
  ["cycle", (i) => [`s${i}`, `s${i ? i - 1 : 49_999}`, i, 1e6 - i]],
  ["run of one id", (i) => ["s", "s", i, 1e6 - i]],
])("a %s of 50,000 spans", (_, sketch) => {
  const trace = traceOf(Array.from({ length: 50_000 }, (_, i) => sketch(i)));
  expect([trace.maxDepth, trace.roots[0]?.descendants, trace.byKey.size]).toEqual([49_999, 49_999, 50_000]);
});

test("every span of a random trace is drawn once, below its parent", () => {
  for (let seed = 0; seed < 500; seed++) {
    const sketches = randomSketches(seed);
    const trace = traceOf(sketches);
    expect(new Set(keysOf(trace.spans)).size, `seed ${seed}`).toBe(sketches.length);
    for (const { parent, otlp, index, flaws } of trace.spans) {
      const placed = parent
        ? parent.otlp.spanId === otlp.parentSpanId && parent.index < index && index <= parent.index + parent.descendants
        : !otlp.parentSpanId || flaws.includes("orphan") || flaws.includes("cycle");
      expect(placed, `seed ${seed}`).toBe(true);
    }
  }
});
