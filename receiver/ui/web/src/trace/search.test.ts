import { expect, test } from "vitest";
import { searchSpans } from "./search";
import { keysOf, traceOf } from "./testtrace";

const trace = traceOf([
  ["s1", "", 0, 2e9, { name: "GET /cart", attributes: [{ key: "user.id", value: { intValue: "9007199254740993" } }] }],
  ["s2", "s1", 1, 5e6, { name: "get (a+b)", service: "Redis", status: { code: 2, message: "timed out" } }],
  ["s3", "s1", 2, 900, { events: [{ name: 'retry {"try":"2"}', attributes: [{ key: "cause", value: { stringValue: "out timed" } }] }] }],
]);

test.each<[string, string[]]>([
  ["get", ["s1", "s2"]],
  ["GET redis", ["s2"]],
  ["user.id=9007199254740993", ["s1"]],
  ["timed out", ["s2", "s3"]],
  ['"timed out"', ["s2"]],
  ['cause="out timed', ["s3"]],
  ["(a+b", ["s2"]],
  ['{"try":"2"}', ["s3"]],
  ["error=true", ["s2"]],
  [">1ms <1.5s", ["s2"]],
  ["<1us", ["s3"]],
  [' "" ', []],
])("%s", (search, expected) => {
  expect(keysOf(searchSpans(trace, search))).toEqual(expected);
});
