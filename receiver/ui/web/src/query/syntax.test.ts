import { expect, test } from "vitest";
import type { Filter, Spec, Value } from "../api/types";
import { formatCalculation, formatExpression, formatFilter, formatName, parseCalculation, parseExpression, parseFilter, parseHaving, parseName, parseOrder } from "./syntax";

const valueOf = (text: string): unknown => (parseFilter(text) as { value: unknown }).value;

test.each<[string, Value | Value[]]>([
  ["name = GET /cart (new)", "GET /cart (new)"],
  ["status==500", 500],
  ["version = 1.1", "1.1"],
  ["zip = 007", "007"],
  ["ratio>=.5", 0.5],
  ["duration_ms > 1.1s", 1100],
  ["size = 5m", "5m"],
  ["id > 9007199254740993", "9007199254740993"],
  ["error = true", true],
  ['error = "true"', "true"],
  ["body contains 404", "404"],
  ["path matches ^/(a|b)\\d+$", "^/(a|b)\\d+$"],
  ['code IN (500, "a,b", x y)', [500, "a,b", "x y"]],
  ['body = "rock and roll"', "rock and roll"],
  ["state = OR", "OR"],
  ["region in [eu, us]", ["eu", "us"]],
  ["name = <unknown>", "<unknown>"],
  ["body contains null", "null"],
])("the value of %s", (text, value) => expect(valueOf(text)).toEqual(value));

test.each([["<>", "!="], ["!==", "!="], ["===", "="], ["=~", "matches"], ["!~", "does-not-match"]])("%s is %s", (spelt, op) =>
  expect(parseFilter(`a ${spelt} b`)).toEqual({ column: "a", op, value: "b" }),
);

test("AND binds tighter than OR, and brackets tighter still", () => {
  const [a, b, c] = ["a", "b", "c"].map((column) => ({ column, op: "=", value: 1 }));
  const joined = (by: string, ...filters: unknown[]): unknown => ({ filter_combination: by, filters });
  expect(parseFilter("a = 1 or b = 1 AND c = 1")).toEqual(joined("OR", a, joined("AND", b, c)));
  expect(parseFilter("(a = 1 OR b = 1) AND c = 1")).toEqual(joined("AND", joined("OR", a, b), c));
});

test.each([
  ["name", "an operator, such as =, > or exists at the end"],
  ["name = ", "a value at the end"],
  ["name = OR b = 1", "a value at “OR b = 1”"],
  ['name = "open', "a value at"],
  ["(a = 1", "“)” at the end"],
  ["a exists b", "nothing more at “b”"],
  ['a = "\\d"', "unknown escape"],
  ["error != null", "exists or does-not-exist"],
  ["name != 'cart'", "double quotes"],
  ["a = x && b = y", "AND or OR"],
  ["duration_ms > 1,000", "“1,000” is not a number"],
  ["a => 5", "Write >="],
  ["a in [x, y", "“]” at the end"],
])("%s is refused", (text, reason) => expect(() => parseFilter(text)).toThrow(reason));

const AWKWARD = ["", " a", "a b", "a OR b", "OR", "x as y", "a,b", "(a)", '"', "\\", "a\nb", "\u202e", "500", "1.50", "1e3", "true", "5s", "=", "> 1", "exists", "$a", "__proto__", "null", "'a'", "[a]", "a && b", "~a"];

test("any name and value survive being edited as text", () => {
  for (const text of AWKWARD) {
    const column = text || "a";
    const conditions = [{ column, op: "=", value: text }, { column: "t_ms", op: ">", value: text }, { column, op: "in", value: [text, text] }, { column, op: "contains", value: text }];
    const group: Filter = { filter_combination: "AND", filters: [{ filter_combination: "OR", filters: conditions }, ...conditions] };
    for (const filter of [...conditions, group]) expect(parseFilter(formatFilter(filter))).toEqual(filter);
    const calculation = { op: "P99", column, name: column, ...group };
    expect(parseCalculation(formatCalculation(calculation))).toEqual(calculation);
    expect(parseName(formatName(column))).toBe(column);
    expect(parseExpression(formatExpression({ name: column, expression: "$a = 1" }))).toEqual({ name: column, expression: "$a = 1" });
  }
});

test("a calculation with filters gets a name, and is shown without it", () => {
  const calculation = parseCalculation("count where error exists");
  expect(calculation).toEqual({ op: "COUNT", filters: [{ column: "error", op: "exists" }], name: "COUNT where error exists" });
  expect(formatCalculation(calculation)).toBe("COUNT where error exists");
  expect(() => parseCalculation("p99")).toThrow("P99 needs a column");
});

test("orders and havings name what the query has", () => {
  const spec: Spec = { calculations: [{ op: "P99", column: "duration_ms" }, { op: "COUNT", name: "all rows" }], breakdowns: ["name"] };
  expect(parseOrder("p99(duration_ms)", spec)).toEqual({ op: "P99", column: "duration_ms", order: "descending" });
  expect(parseOrder("name ASC", spec)).toEqual({ column: "name", order: "ascending" });
  expect(parseHaving("P99(duration_ms)>=2s", spec)).toEqual({ calculate_op: "P99", column: "duration_ms", op: ">=", value: 2000 });
  expect(parseHaving("all rows != 0", spec)).toEqual({ column: "all rows", op: "!=", value: 0 });
  expect(() => parseHaving("name > 1", spec)).toThrow("Choose from: P99(duration_ms), all rows.");
});
