// Whatever a row holds stays text: in the page, in a filter, in a link and in a spreadsheet.
import { addClause, box, chart, chips, choose, drag, exportCSV, pointAt, settled, tableRows } from "./actions";
import { expect, test } from "./fixtures";
import { type TestSpan, traces } from "./otlp";
import { HOUR, queryURL, START } from "./shop";
import { hostileTexts } from "./trace-queries";

const span = (i: number, more: Partial<TestSpan>): TestSpan => ({ trace: (i + 1).toString(16), id: "1", service: "web", name: "n", startMs: START * 1000 + i, durationMs: 1, ...more });
const COUNT = [{ op: "COUNT" }];

test("hostile names and values are shown as text, and filter exactly", async ({ page, spaniel }) => {
  test.slow();
  const texts = [...hostileTexts, "constructor", 'a" OR b = "c', "parent.id"];
  const spans = texts.flatMap((text, t) => Array.from({ length: 40 }, (_, i) => span(40 * t + i, { service: text, name: text, durationMs: 1 + t, attributes: { [text]: text } })));
  await spaniel.send("traces", traces(spans));

  for (const text of texts) {
    await page.goto(`#/?${HOUR}`);
    await tableRows(page, "Services").getByRole("link", { name: text, exact: true }).click();
    await expect(tableRows(page, "Results"), text).toHaveText(["40"]);
    await chips(page, "Where").first().getByRole("button").first().click();
    await box(page, "Where").pressSequentially(" AND name exists");
    await box(page, "Where").press("Enter");
    await expect(chips(page, "Where").first()).toContainText("AND name exists");
    await settled(page);
    await expect(tableRows(page, "Results"), text).toHaveText(["40"]);

    await page.goto(queryURL({ calculations: COUNT, breakdowns: ["name"] }));
    await page.getByRole("button", { name: `BubbleUp ${text}`, exact: true }).click();
    await page.getByLabel("Find a column or value").fill(text);
    const column = text === "parent.id" ? "self.parent.id" : text;
    await choose(page.getByRole("region", { name: column, exact: true }).getByRole("button").first(), "Show only");
    await page.getByRole("tab", { name: "Results" }).click();
    await expect(tableRows(page, "Results"), text).toHaveText([`${text}40BubbleUpTraces`]);
    await pointAt(chart(page, "COUNT"), [0, 1]);
    await expect(page.locator(".tooltip")).toContainText(text);
    await page.getByRole("tab", { name: "Rows" }).click();
    await tableRows(page, "Rows").first().getByRole("button").first().click();
    await expect(page.locator(".row-fields dt").getByText(text, { exact: true })).toBeVisible();
    await expect(page.locator("main img, main script, main style")).toHaveCount(0);

    await page.getByLabel("Dataset").selectOption(text);
    await drag(chart(page, "COUNT"), [0, 1]);
    await expect(tableRows(page, "Traces"), text).toHaveCount(40);
  }
});

test("an integer beyond 2^53 keeps its digits", async ({ page, spaniel }) => {
  await spaniel.send("traces", traces([9007199254740992n, 9007199254740993n, 9007199254740993n].map((id, i) => span(i, { attributes: { id } }))));
  const results = tableRows(page, "Results");
  await page.goto(queryURL({ calculations: COUNT, breakdowns: ["id"] }));
  await choose(results.getByRole("button", { name: "9007199254740993", exact: true }), "Show only");
  await expect(results).toHaveText([/^90071992547409932B/]);
  await page.goBack();
  await addClause(page, "Where", "id < 9007199254740993");
  await expect(results).toHaveText([/^90071992547409921B/]);
  await page.goto(`#/query?${HOUR}&q={"filters":[{"column":"id","op":"=","value":9007199254740993}]}`);
  await expect(results).toHaveText(["2"]);
});

test("no cell of a CSV is a formula", async ({ page, spaniel }) => {
  const formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1", '=HYPERLINK("a","b")\n,=2'];
  await spaniel.send("traces", traces([...formulas, -1.5, "é,ü"].map((value, i) => span(i, { attributes: { "=column": value } }))));
  await page.goto(queryURL({ calculations: COUNT, breakdowns: ["=column"] }));
  for (const item of ["Results", "Time series", /^Rows/]) {
    const [header = [], ...lines] = (await exportCSV(page, item)).lines;
    const cells = lines.map((line) => line[header.indexOf("'=column")]);
    expect(cells.sort(), String(item)).toEqual([...formulas.map((formula) => `'${formula}`), "-1.5", "é,ü"].sort());
  }
});
