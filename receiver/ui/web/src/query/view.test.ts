import { expect, test } from "vitest";
import { DEFAULT_SPEC } from "../lib/links";
import { parseRoute } from "../lib/router";
import { addFilters } from "./edits";
import { queryScan } from "./request";
import { parseView, type View, viewLink } from "./view";

const viewAt = (hash: string): View => parseView(parseRoute(hash).params);

test("a range alone gives the default query on all datasets", () => {
  expect(viewAt("#/query?start=10&end=20")).toMatchObject({ dataset: "__all__", spec: DEFAULT_SPEC, range: { start: 10, end: 20 } });
});

test("a view survives its link, also with no filters", () => {
  const view: View = {
    dataset: "a&b/c",
    spec: { calculations: [], filters: [], breakdowns: ["#?%+"] },
    range: { last: 60 },
    scale: "linear",
    live: true,
    tab: "rows",
    selection: { time: { start: 1, end: 2 }, band: { column: "n", low: 0 } },
    columns: ["x"],
    sort: { order: "ascending" },
  };
  expect(viewAt(viewLink(view))).toEqual(view);
});

test("a link with a wrong field names it", () => {
  expect(() => viewAt('#/query?q={"filters":[{"column":1,"op":"="}]}')).toThrow("q.filters.0.column");
  expect(() => viewAt('#/query?q={"breakdown":[]}')).toThrow("q.breakdown");
});

test("a filter that is added to alternatives narrows them", () => {
  const [a, b, c] = [{ column: "a", op: "exists" }, { column: "b", op: "exists" }, { column: "c", op: "exists" }];
  const { spec } = viewAt(`#/query?q=${JSON.stringify({ filter_combination: "OR", filters: [a, b] })}`);
  expect(addFilters(spec, [c, c])).toEqual({ filters: [{ filter_combination: "OR", filters: [a, b] }, c] });
});

test("a granularity that no longer suits the range is left to the server", () => {
  const granularities = [60, 600, 6_000_000].map((last) => queryScan({ dataset: "a", spec: { granularity: 300 } }, { last }).body);
  expect(granularities).toMatchObject([{ granularity: undefined }, { granularity: 300 }, { granularity: undefined }]);
});
