import { expect, test } from "vitest";
import type { Suggestion } from "../components/TokenBox";
import { placeInFilter, queryName, suggestCalculations, suggestExpressions, suggestFilters } from "./suggest";

const columns = [{ name: "service.name", type: "string" }, { name: "name", type: "string" }, { name: "cart size", type: "integer" }];
const texts = (offers: Suggestion[]): string[] => offers.map(({ text }) => text);

test.each([
  ["na", { at: "column", typed: "na" }],
  ['a = "x OR y" OR (na', { at: "column", typed: "na" }],
  ["name do", { at: "op", typed: "do" }],
  ["name >", { at: "op", typed: ">" }],
  ['"cart size"!=1', { at: "value", column: "cart size", op: "!=", typed: "1" }],
  ['name in a, "b,c", GET /', { at: "value", column: "name", op: "in", typed: "GET /" }],
])("the place at the end of %s", (text, place) => expect(placeInFilter(text)).toMatchObject(place));

test("the exact column comes first, and a relational prefix is kept", () => {
  expect(texts(suggestFilters("root.name", columns, []))).toEqual(["root.name ", "root.service.name "]);
  expect(texts(suggestFilters("size", columns, []))).toEqual(['"cart size" ']);
});

test("Enter takes a value as it was typed, and never a longer one", () => {
  const values = [{ value: "GET /", count: 9 }, { value: "GET", count: 1 }];
  expect(texts(suggestFilters("name = GE", columns, values))).toEqual(["name = GE", "name = GET /", "name = GET"]);
  expect(texts(suggestFilters("name = GET", columns, values))).toEqual(["name = GET", "name = GET /"]);
});

test("calculations offer numbers, and complete their own filters", () => {
  expect(texts(suggestCalculations("p99(", columns, []))).toEqual(['P99("cart size")']);
  expect(texts(suggestCalculations("COUNT where serv", columns, []))).toEqual(["COUNT where service.name "]);
});

test("expressions complete columns and functions", () => {
  expect(texts(suggestExpressions("big = IF($si", columns))).toEqual(['big = IF($"cart size"']);
  expect(texts(suggestExpressions("big = COAL", columns))).toEqual(["big = COALESCE("]);
  expect(suggestExpressions("big = $name > 5", columns)).toEqual([]);
});

test("a finished expression is what Enter takes", () => {
  for (const text of ["a = IF($name, 1, 0)", 'a = "x y"', 'a = $"cart size"', "a = $name", "a = $name = true", "a = 1 + 2 "]) {
    expect(suggestExpressions(text, columns)[0]?.text ?? text).toBe(text);
  }
});

test("a stored column that looks relational is reached through self.", () => {
  expect(["parent.id", "is_root", "self.root.a", "self.name", "rooted"].map(queryName)).toEqual(["self.parent.id", "self.is_root", "self.self.root.a", "self.name", "rooted"]);
});
