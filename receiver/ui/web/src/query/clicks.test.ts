import { expect, test } from "vitest";
import { differs, equals } from "../lib/links";
import { type Exploring, valueItems } from "./exploring";

test("a click on 1.1 leaves the text 1.10 alone", () => {
  expect([equals("v", 1.1), differs("v", -1.1), equals("v", 500), equals("v", 1.5e-9)].map(({ value }) => value)).toEqual(["1.1", "-1.1", 500, 1.5e-9]);
});

test("leaving out a related span's value says what else goes", () => {
  const labels = (column: string): string[] => valueItems({ view: { spec: {} } } as Exploring, column, "cart").map(({ label }) => label);
  expect(labels("service.name")).toContain("Leave out");
  expect(labels("parent.service.name")).toContain("Leave out this, and rows with no such span");
});
