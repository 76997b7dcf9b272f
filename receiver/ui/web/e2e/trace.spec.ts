import { readdirSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "@playwright/test";
import { expect, test } from "./fixtures";
import { keyValues, nanos, traces, type TestSpan } from "./otlp";
import { startMs } from "./servicemap-data";
import { capture, post } from "./spaniel";
import { groupsBehind, hostileTexts } from "./trace-queries";

const traceId = "abc".padStart(32, "0");
const spanId = (id: string): string => id.padStart(16, "0");

function span(id: string, parent: string | undefined, name: string, start: number, durationMs: number, more: Partial<TestSpan> = {}): TestSpan {
  return { trace: traceId, id, parent, name, service: "web", startMs: startMs + start, durationMs, ...more };
}

const checkout = [
  span("1", undefined, "checkout", 0, 100),
  span("2", "1", "load cart", 5, 20, { service: "cart" }),
  span("3", "2", "SELECT items", 10, 10, { service: "db", attributes: { "db.rows": 3 } }),
  span("4", "1", "pay", 30, 60, { service: "payments", otlp: { links: [{ traceId: "def".padStart(32, "0"), spanId: spanId("9") }] } }),
  span("5", "4", "charge", 35, 50, {
    service: "bank", error: true,
    otlp: { events: [{ name: "exception", timeUnixNano: nanos(startMs + 80), attributes: keyValues({ "exception.message": "card declined" }) }] },
  }),
  span("6", "1", "SELECT offers", 40, 10, { service: "db", error: true }),
];

function logs(records: { body: string; span?: string; trace?: string }[]): object {
  const logRecords = records.map(({ body, span, trace = traceId }, i) => ({
    timeUnixNano: nanos(startMs + 36 + i), severityNumber: 9, body: { stringValue: body }, traceId: trace, spanId: span && spanId(span),
  }));
  return { resourceLogs: [{ resource: { attributes: keyValues({ "service.name": "bank" }) }, scopeLogs: [{ logRecords }] }] };
}

const rows = (page: Page): Locator => page.getByRole("treeitem");
const names = (page: Page): Locator => rows(page).locator(".span-name");
const row = (page: Page, name: string): Locator => page.getByRole("treeitem", { name: `: ${name},` });
const selected = (page: Page): Locator => page.getByRole("treeitem", { selected: true }).locator(".span-name");
const panel = (page: Page): Locator => page.getByRole("tabpanel");
const button = (page: Page, name: string): Locator => page.getByRole("button", { name, exact: true });

async function press(page: Page, ...keys: string[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}

test.describe("a sound trace", () => {
  test.beforeEach(async ({ page, spaniel }) => {
    await spaniel.send("traces", traces([...checkout, span("9", undefined, "settle", 500, 5, { trace: "def" })]));
    await spaniel.send("logs", logs([{ body: "calling the bank", span: "5" }, { body: "of no span" }, { body: "of another trace", trace: "def".padStart(32, "0") }]));
    await page.goto("#/trace/ABC");
    await expect(names(page)).toHaveText(checkout.map(({ name }) => name));
  });

  test("folds, and leads to its errors", async ({ page }) => {
    await row(page, "pay").locator(".span-toggle").click();
    await expect(row(page, "pay")).toHaveAccessibleName(/1 error below/);
    await expect(rows(page)).toHaveCount(5);
    await button(page, "Collapse all").click();
    await expect(rows(page)).toHaveAccessibleName(/checkout.*2 errors below/);
    await button(page, "Expand one level").click();
    await expect(names(page)).toHaveText(["checkout", "load cart", "pay", "SELECT offers"]);
    await button(page, "Next error").click();
    await expect(selected(page)).toHaveText("charge");
    await expect(panel(page).locator(".span-failure")).toHaveText("card declined");
    await press(page, "e");
    await expect(button(page, "Next error")).toContainText("Error 2 of 2");
    await button(page, "Expand all").click();
    await expect(rows(page)).toHaveCount(6);
  });

  test("keeps the selection and the search in its URL", async ({ page }) => {
    await row(page, "pay").click();
    await press(page, "/");
    await page.keyboard.type("select");
    await expect(page.getByLabel("Matches", { exact: true })).toHaveText("2 found");
    await press(page, "Enter", "Enter");
    await expect(page).toHaveURL(new RegExp(`span=${spanId("3")}&search=select$`));
    await button(page, "Only matches").click();
    await expect(page).toHaveURL(/only=matches/);
    await page.reload();
    await expect(names(page)).toHaveText(["checkout", "load cart", "SELECT items", "SELECT offers"]);
    await expect(page.getByLabel("Matches", { exact: true })).toHaveText("1 of 2");
    await press(page, "n");
    await expect(selected(page)).toHaveText("SELECT offers");
    await page.goBack();
    await expect(selected(page)).toHaveText("pay");
    await expect(page.getByLabel("Search spans")).toHaveValue("");
    await page.goBack();
    await expect(selected(page)).toHaveCount(0);
  });

  test("is walked by keyboard", async ({ page }) => {
    const tree = page.getByRole("tree");
    await expect(tree).toBeFocused();
    await press(page, "ArrowDown", "ArrowRight", "ArrowLeft");
    await expect(row(page, "load cart")).toHaveAttribute("aria-expanded", "false");
    await press(page, "ArrowDown", "ArrowRight");
    await expect(selected(page)).toHaveText("charge");
    await expect(row(page, "charge")).toHaveAttribute("aria-level", "3");
    await expect(tree).toHaveAttribute("aria-activedescendant", (await row(page, "charge").getAttribute("id")) ?? "");
    await press(page, "Enter");
    await expect(panel(page)).toBeFocused();
    await press(page, "Shift+Tab", "ArrowRight");
    await expect(page.getByRole("tab", { selected: true })).toHaveText("Logs 2");
    await press(page, "Escape", "End", "ArrowLeft", "*");
    await expect(selected(page)).toHaveText("checkout");
    await expect(rows(page)).toHaveCount(6);
  });

  test("shows where its time went, and zooms", async ({ page }) => {
    await expect(panel(page).getByRole("row").nth(1)).toHaveText(/charge\s*bank\s*50 ms\s*50 ms/);
    await expect(row(page, "checkout")).toHaveAccessibleName(/100 ms, self 20 ms.*on the critical path/);
    await expect(row(page, "checkout").locator(".span-critical")).toHaveCount(3);
    await expect(row(page, "SELECT offers")).not.toHaveAccessibleName(/critical/);

    const { x, y, width } = (await page.getByRole("img", { name: "Overview" }).boundingBox())!;
    const barWidth = async (): Promise<number> => Math.round((10 * (await row(page, "SELECT offers").locator(".span-bar").boundingBox())!.width) / width);
    expect(await barWidth()).toBe(1);
    await page.mouse.move(x + 0.35 * width, y + 10);
    await page.mouse.down();
    await page.mouse.move(x + 0.55 * width, y + 10, { steps: 3 });
    await page.mouse.up();
    await expect.poll(barWidth).toBe(5);
    await expect(page).toHaveURL(/zoom=3\d{7}-5\d{7}/);
    await expect(row(page, "load cart").locator(".span-bar")).toHaveCount(0);
    await press(page, "0");
    await expect.poll(barWidth).toBe(1);
  });

  test("has its logs and links, and can be saved", async ({ page }) => {
    await page.getByRole("tab", { name: "Logs 2" }).click();
    await expect(panel(page).locator("summary")).toHaveText([/\+36 ms.*calling the bank/, /of no span/]);
    await panel(page).getByText("calling the bank").click();
    await button(page, "Go to its span, charge").click();
    await expect(panel(page).getByRole("region", { name: "Logs" }).locator("summary")).toHaveText([/calling the bank/]);

    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
    expect(readFileSync(await download.path(), "utf8").match(/"startTimeUnixNano"/g)).toHaveLength(6);

    await row(page, "pay").click();
    await page.getByRole("link", { name: "Open trace" }).click();
    await expect(selected(page)).toHaveText("settle");
    await page.goBack();
    await expect(selected(page)).toHaveText("pay");
  });
});

test("every field keeps its type, and its query finds the span", async ({ page, spaniel }) => {
  const map = (values: object[]): object => ({ kvlistValue: { values } });
  const attributes = [
    ...keyValues({ big: 9007199254740993n, half: 0.5, yes: true, digits: "007", blank: "", name: "own", level: "own", "parent.id": 7, is_root: "no", error: "own", sampleRate: 1 }),
    { key: "nan", value: { doubleValue: "NaN" } },
    { key: "low", value: { doubleValue: "-Infinity" } },
    { key: "bytes", value: { bytesValue: "AP8=" } },
    { key: "nothing", value: {} },
    { key: "map", value: map([...keyValues({ a: 1 }), { key: "b", value: map(keyValues({ c: "deep" })) }]) },
    { key: "list", value: { arrayValue: { values: [{ intValue: "-9223372036854775808" }, { doubleValue: 1e-7 }, { stringValue: "<\u2028\n>" }, {}, { bytesValue: "AP8=" }, map(keyValues({ z: 1, a: true }))] } } },
  ];
  const events = [{ name: "tick", timeUnixNano: "1767366000000000002", attributes: keyValues({ name: "inner", n: 1 }) }];
  const links = [{ traceId, spanId: spanId("2"), attributes: keyValues({ why: "retry" }) }];
  const odd = { traceId, spanId: spanId("1"), name: "odd", kind: 3, startTimeUnixNano: "1767366000000000001", endTimeUnixNano: "1767366000123456790", status: { code: 2, message: "no" }, attributes, events, links };
  const scope = { name: "lib", version: "1.0", attributes: keyValues({ level: "scope" }) };
  const resource = { attributes: keyValues({ "service.name": "odd", level: "resource", "library.name": "shadowed" }) };
  await spaniel.send("traces", { resourceSpans: [{ resource, scopeSpans: [{ scope, spans: [odd] }] }] }, traces([span("2", undefined, "other", 0, 1, { trace: "def" })]));
  await page.goto(`#/trace/${traceId}?span=1`);

  const field = (name: string): Locator => panel(page).locator(".field").filter({ has: page.getByRole("term").getByText(name, { exact: true }) });
  const expected = {
    big: /^9007199254740993int/, digits: /^007$/, half: /^0\.5float/, nan: /^NaNfloat/, bytes: /^AP8=bytes/, nothing: /^empty/, "map.b.c": /^deep/,
    list: /^\[-9223372036854775808,1e-7,/, start: /^2026-01-02T15:00:00\.000000001Z/, duration_ms: /^123\.456789float/,
  };
  for (const [name, text] of Object.entries(expected)) await expect(field(name).getByRole("definition")).toHaveText(text);

  for (const summary of await panel(page).locator("summary").all()) await summary.click();
  const filters = panel(page).getByRole("link", { name: /^Filter by/ });
  await expect(filters).toHaveCount(36);
  for (const link of await filters.all()) expect(await groupsBehind(spaniel, link), (await link.getAttribute("href")) ?? "").toEqual([{ COUNT: 1 }]);
  expect(await groupsBehind(spaniel, page.getByRole("link", { name: "Group by big" }))).toContainEqual({ big: "9007199254740993", COUNT: 1 });
  expect(await groupsBehind(spaniel, page.getByRole("link", { name: "Spans like this" }))).toEqual([{ COUNT: 1 }]);

  await field("big").hover();
  await page.getByRole("link", { name: "Filter by big" }).click();
  await expect(page).toHaveURL(/#\/query\?.*9007199254740993/);
  await expect(page.getByRole("status").filter({ hasText: "Scanned" })).toBeVisible();
});

test("a trace from the Events API has its spans, its other rows and queries that find them", async ({ page, spaniel }) => {
  const time = new Date(startMs).toISOString();
  const shared = { "trace.trace_id": "0a1b2c3d-0000-4000-8000-00000000abcd", service_name: "old" };
  const batch = [{ ...shared, "trace.span_id": "1", name: "work", duration_ms: 5 }, { ...shared, message: "a note" }];
  await post(`${spaniel.url}1/batch/old`, JSON.stringify(batch.map((data) => ({ time, data }))));
  await spaniel.send("traces");
  await page.goto(`#/trace/${shared["trace.trace_id"]}?span=1`);
  await expect(page.getByRole("tab", { name: "Logs 1" })).toBeVisible();
  const filters = panel(page).getByRole("link", { name: /^Filter by/ });
  await expect(filters).toHaveCount(7);
  for (const link of await filters.all()) expect(await groupsBehind(spaniel, link)).toEqual([{ COUNT: 1 }]);
});

test("hostile text stays text", async ({ page, spaniel }) => {
  const spans = hostileTexts.map((text, i) =>
    span(`${i + 1}`, i ? "1" : undefined, text, i, 10 - i, { service: text, attributes: { [text]: text, huge: "x".repeat(200_000) }, otlp: { status: { code: 2, message: text }, events: [{ name: text }] } }));
  await spaniel.send("traces", traces(spans));
  await spaniel.send("logs", logs(hostileTexts.map((body, i) => ({ body, span: `${i + 1}` }))));
  await page.goto(`#/trace/${traceId}`);
  await expect(names(page)).toHaveText(hostileTexts);
  for (const [i, text] of hostileTexts.entries()) {
    await rows(page).nth(i).click();
    await expect(panel(page).getByRole("heading", { level: 2 })).toHaveText(text);
    await expect(panel(page).getByRole("region", { name: "Logs" })).toContainText(text);
    expect(await groupsBehind(spaniel, page.getByRole("link", { name: `Filter by ${text}` }))).toEqual([{ COUNT: 1 }]);
    await page.getByLabel("Search spans").fill(text);
    await expect(page.getByLabel("Matches", { exact: true })).toHaveText("1 of 1");
  }
  await expect(page.locator("main :is(img, script, style)")).toHaveCount(0);
  await expect(button(page, "Show all 200,000 characters")).toBeVisible();
  expect(await page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
});

test("a broken trace is drawn whole, and says what is wrong", async ({ page, spaniel }) => {
  await spaniel.send("traces", traces([
    span("1", undefined, "root", 0, 50), span("2", "1", "late", 10, 90), span("3", "1", "instant", 20, 0), span("4", "1", "backwards", 30, -5),
    span("5", "1", "twin", 31, 2), span("5", "1", "other twin", 34, 2), span("6", "1", "timeless", 0, 0, { otlp: { startTimeUnixNano: "0", endTimeUnixNano: "0" } }),
    span("7", "ff", "orphan", 40, 5), span("8", "9", "hen", 50, 9), span("9", "8", "egg", 49, 11), span("a", undefined, "second root", 70, 5), span("b", "a", "early", 69, 2),
  ]));
  await page.goto(`#/trace/${traceId}?span=ff`);
  await expect(names(page)).toHaveText(["root", "timeless", "late", "instant", "backwards", "twin", "other twin", "orphan", "egg", "hen", "second root", "early"]);
  await expect(page.getByText("This trace has no span ff")).toBeVisible();
  const flaws = page.getByRole("group", { name: "Irregular spans" }).getByRole("button");
  await expect(flaws).toHaveText([
    "1 span with a missing parent", "1 span starting a cycle", "2 spans with a shared id", "1 span as a further root", "1 span without a start time",
    "1 span with an invalid duration", "1 span starting before the parent", "1 span outlasting the parent", "1 span of zero duration",
  ]);
  await flaws.first().click();
  await expect(panel(page)).toContainText(`Its parent ${spanId("ff")} is not in the trace`);
  await row(page, "other twin").click();
  await page.reload();
  await expect(selected(page)).toHaveText("other twin");
});

test("a chain of 50,000 spans opens at its last", async ({ page, spaniel }) => {
  const chain = Array.from({ length: 50_000 }, (_, i) => span((i + 1).toString(16), i ? i.toString(16) : undefined, `step ${i + 1}`, i, 2 * (50_000 - i), { error: i === 49_999 }));
  await spaniel.send("traces", traces(chain));
  await page.goto(`#/trace/${traceId}?span=${chain.at(-1)?.id}`);
  await expect(selected(page)).toBeInViewport();
  await expect(row(page, "step 50000")).toHaveAttribute("aria-level", "50000");
  expect(await rows(page).count()).toBeLessThan(60);
  await press(page, "<");
  await expect(rows(page)).toHaveAccessibleName(/step 1,.*1 error below/);
  await press(page, "e");
  await expect(row(page, "step 50000")).toBeInViewport();
  // More changes than a browser lets the URL take.
  await page.getByRole("tree").evaluate(async (tree) => {
    for (let i = 0; i < 220; i++) await Promise.resolve(tree.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowUp", bubbles: true })));
  });
  await expect(selected(page)).toHaveText("step 49780");
  await expect(page).toHaveURL(new RegExp(`${(49_780).toString(16)}$`));
});

test("an id that is malformed or unknown gets a message", async ({ page, spaniel }) => {
  await page.goto("#/trace/not-an-id");
  await expect(page.getByRole("heading", { name: "This is not a trace id" })).toBeVisible();
  await spaniel.send("logs", logs([{ body: "only a log" }]));
  await page.goto("#/trace/abc");
  await expect(page.getByRole("heading", { name: "No span has this trace id" })).toBeVisible();
  await expect(page.getByRole("region", { name: "Logs" })).toContainText("only a log");
  await spaniel.send("traces", traces(checkout));
  await button(page, "Look again").click();
  await expect(rows(page)).toHaveCount(6);
});

test("a trace says so when a part of it cannot be read", async ({ page, spaniel }) => {
  await spaniel.send("traces", traces(checkout.slice(3)));
  const segments = readdirSync(spaniel.folder, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".segment"));
  expect(segments).toHaveLength(1);
  for (const path of segments) truncateSync(join(spaniel.folder, path), 10);
  await page.goto(`#/trace/${traceId}`);
  await expect(page.getByRole("heading", { name: "No span of this trace is in what could be read" })).toBeVisible();
  await expect(page.getByRole("alert")).toContainText("This answer is incomplete");

  await post(`${spaniel.url}1/events/web`, JSON.stringify({ "trace.trace_id": traceId, "trace.span_id": "1", name: "readable", duration_ms: 5 }));
  await expect(async () => {
    await page.reload();
    await expect(names(page)).toHaveText(["readable"], { timeout: 3000 });
  }).toPass();
  await expect(page.getByRole("alert")).toContainText("This answer is incomplete");
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
  expect(download.suggestedFilename()).toBe(`trace-${traceId}-incomplete.json`);
});

test("logs beyond the first thousand are loaded on request", async ({ page, spaniel }) => {
  await spaniel.send("traces", traces(checkout));
  await spaniel.send("logs", logs(Array.from({ length: 1001 }, (_, i) => ({ body: `line ${i + 1}`, span: i < 1000 ? "1" : "2" }))));
  await page.goto(`#/trace/${traceId}?span=2`);
  await expect(page.getByRole("tab", { name: "Logs 1,000+" })).toBeVisible();
  await button(page, "Load the trace's later logs").click();
  await expect(panel(page).locator("summary")).toHaveText([/line 1001/]);
  await expect(page.getByRole("tab", { name: "Logs 1,001" })).toBeVisible();
});

test("a reply that breaks off shows no trace", async ({ page }) => {
  await page.route("**/api/v3/traces/*", (route) => route.fulfill({ contentType: "application/json", body: '{"result":{"resourceSpans":[{}\n{"error":{}}' }));
  await page.goto(`#/trace/${traceId}`);
  await expect(page.getByRole("alert")).toContainText("broke off");
});

test("a trace of the OpenTelemetry demo", async ({ page, spaniel }) => {
  const path = capture("otel-demo-astronomy");
  test.skip(!path, "the capture is absent");
  await spaniel.sendCapture(path!);
  await page.goto("#/trace/06010faaeaf9295e9eff572e72ab2c68");
  await expect(page.locator(".trace-facts")).toContainText("41 ms31 spans7 servicesdepth 132024-12-13 07:40:10.529");
  await page.getByLabel("Search spans").fill("currencyservice span.kind=server");
  await expect(page.getByLabel("Matches", { exact: true })).toHaveText("4 found");
  await press(page, "Enter");
  await expect(panel(page).locator(".field[data-matched] dt")).toContainText(["span.kind", "service.name"]);
  await expect(selected(page)).toHaveText("CurrencyService/Convert");
  await expect(selected(page)).toBeInViewport();
  const filters = await panel(page).getByRole("link", { name: /^Filter by/ }).all();
  expect(filters.length).toBeGreaterThan(10);
  for (const link of filters) expect((await groupsBehind(spaniel, link))[0]?.COUNT).toBeGreaterThan(0);
});
