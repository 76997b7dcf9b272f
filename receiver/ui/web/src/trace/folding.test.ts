import { expect, test } from "vitest";
import { ancestorsOf, countBelow, foldedFrom, stepAmong, visibleSpans, withAncestors, withFolded } from "./folding";
import { keysOf, spanOf, traceOf } from "./testtrace";

const trace = traceOf([["a", "", 0, 9], ["b", "a", 1, 4], ["c", "b", 2, 3], ["d", "a", 5, 9], ["e", "d", 6, 7], ["f", "", 10, 11]]);
const [a, b, c, d, e] = [spanOf(trace, "a"), spanOf(trace, "b"), spanOf(trace, "c"), spanOf(trace, "d"), spanOf(trace, "e")];
const open = foldedFrom(Infinity);

test("spans fold by depth and one by one", () => {
  const shown = [open, foldedFrom(1), foldedFrom(0), withFolded(open, [b, c], true), withFolded(foldedFrom(0), ancestorsOf(e), false)];
  expect(shown.map((folding) => keysOf(visibleSpans(trace, folding)).join(""))).toEqual(["abcdef", "abdf", "af", "abdef", "abdef"]);
  expect(withFolded(open, [a], false)).toBe(open);
});

test("matches keep their ancestors in view", () => {
  expect(keysOf(visibleSpans(trace, open, withAncestors([e])))).toEqual(["a", "d", "e"]);
  expect([a, b, c].map((span) => countBelow([b, c, e], span))).toEqual([3, 1, 0]);
});

test("next and previous go round", () => {
  expect([undefined, b, c, e].map((from) => stepAmong([c, d], from, 1))).toEqual([c, c, d, c]);
  expect([undefined, c, d, e].map((from) => stepAmong([c, d], from, -1))).toEqual([d, d, c, d]);
  expect(stepAmong([], a, 1)).toBeUndefined();
});
