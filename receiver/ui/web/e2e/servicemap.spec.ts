import type { Locator, Page } from "@playwright/test";
import { expect, test } from "./fixtures";
import { traces } from "./otlp";
import { mapLink, request, tieredSystem } from "./servicemap-data";
import { capture } from "./spaniel";
import { groupsBehind, hostileTexts } from "./trace-queries";

const map = (page: Page): Locator => page.getByRole("group", { name: "Map", exact: true });
const boxes = (page: Page): Locator => map(page).locator(".map-service strong");
const item = (page: Page, title: string): Locator => map(page).locator(`a[aria-label^=${JSON.stringify(`${title}: `)}]`);

test.describe("a small system", () => {
  test.beforeEach(async ({ page, spaniel }) => {
    const inner = request(["api", "api"], { otlp: { kind: 1, events: [{ name: "not a request" }] } });
    await spaniel.send("traces", traces([
      ...request(["web", "api", "db"]), ...request(["web", "api", "db"], { error: true, attributes: { sampleRate: 3 } }), ...request(["web", "api", "web"]), ...inner, ...request(["cron"]),
    ]));
    await page.goto(mapLink);
    await expect(boxes(page)).toHaveText(["web", "api", "db", "cron"]);
  });

  test("has rates, errors and latencies that its queries bear out", async ({ page, spaniel }) => {
    const expected: [string, string, number][] = [
      ["api", "0.04/s, 0% errors, P50 20 ms, P95 20 ms", 4],
      ["cron", "0.01/s, 0% errors, P50 10 ms, P95 10 ms", 1],
      ["api → db", "0.04/s, 75% errors, P50 10 ms, P95 10 ms", 4],
      ["web → api", "0.03/s, 0% errors, P50 20 ms, P95 20 ms", 3],
      ["api → web", "0.01/s, 0% errors, P50 10 ms, P95 10 ms", 1],
    ];
    for (const [title, numbers, count] of expected) {
      await expect(item(page, title)).toHaveAccessibleName(`${title}: ${numbers}`);
      expect(await groupsBehind(spaniel, item(page, title))).toEqual([{ name: "handle", COUNT: count }]);
    }
    await expect(page.getByRole("table", { name: "Calls" }).getByRole("link")).toHaveText(["api → db", "web → api", "api → web"]);
    await item(page, "api → db").click();
    await expect(page).toHaveURL(/#\/query\?.*parent\.service\.name/);
    await expect(page.getByRole("row", { name: /handle.* 4 / })).toBeVisible();
  });

  test("is walked by keyboard", async ({ page }) => {
    await item(page, "web").focus();
    for (const key of ["ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
    await expect(item(page, "db")).toBeFocused();
    await page.keyboard.press("i");
    await expect(boxes(page)).toHaveText(["api", "db"]);
    await expect(item(page, "db")).toBeFocused();
    await page.goBack();
    await expect(boxes(page)).toHaveCount(4);
    await item(page, "cron").press("Enter");
    await expect(page).toHaveURL(/#\/query\?.*cron/);
  });
});

test("100 services fit a laptop, and one can be found and isolated", async ({ page, spaniel }) => {
  await spaniel.send("traces", traces(tieredSystem(100)));
  await page.goto(mapLink);
  await expect(boxes(page)).toHaveCount(100);
  await expect(map(page).locator("svg")).toBeInViewport({ ratio: 0.98 });
  await page.getByLabel("Find a service").fill("payment-service-3");
  await expect(page.getByRole("table", { name: "Services" }).getByRole("row")).toHaveCount(2);
  await page.getByRole("link", { name: "Isolate payment-service-3" }).click();
  await expect(item(page, "pricing-api-1 → payment-service-3")).toHaveText(/100%/);
  expect(await boxes(page).count()).toBeLessThan(10);
});

test("a map that is too large to draw says what it leaves out", async ({ page, spaniel }) => {
  await spaniel.send("traces", traces(tieredSystem(400)));
  await page.goto(mapLink);
  await expect(page.getByText("The map draws 150 of 400 services")).toBeVisible();
  await expect(page.getByRole("table", { name: "Services" }).getByRole("columnheader").first()).toHaveText("Services 400");
});

test("hostile and missing names stay text, and lead to their spans", async ({ page, spaniel }) => {
  const nameless = traces(request(["none"])) as { resourceSpans: { resource?: object }[] };
  delete nameless.resourceSpans[0]?.resource;
  await spaniel.send("traces", traces(request([...hostileTexts, "none"])), nameless);
  await page.goto(mapLink);
  await expect(boxes(page)).toHaveText([...hostileTexts, "none", "(no service.name)"]);
  await expect(page.locator("main :is(img, script, style)")).toHaveCount(0);
  await expect(map(page).getByRole("link")).toHaveCount(12);
  for (const link of await map(page).getByRole("link").all()) expect(await groupsBehind(spaniel, link)).toEqual([{ name: "handle", COUNT: 1 }]);
});

test("a range without spans says so", async ({ page }) => {
  await page.goto("#/map");
  await expect(page.getByRole("heading", { name: "No spans in this time range" })).toBeVisible();
});

test("the OpenTelemetry demo has the calls that Jaeger's API counts", async ({ page, spaniel }) => {
  const path = capture("otel-demo-astronomy");
  test.skip(!path, "the capture is absent");
  await spaniel.sendCapture(path!);
  await page.goto("#/map?start=1734093400&end=1734093700");
  await expect(boxes(page)).toHaveCount(11);
  const { data } = (await (await fetch(`${spaniel.url}api/dependencies?endTs=1734093700000&lookback=300000`)).json()) as { data: { parent: string; child: string; callCount: number }[] };
  await expect(map(page).locator(".map-label")).toHaveCount(data.length);
  for (const { parent, child, callCount } of data) {
    const groups = await groupsBehind(spaniel, item(page, `${parent} → ${child}`));
    expect(groups.reduce((sum, group) => sum + Number(group.COUNT), 0)).toBe(callCount);
  }
});
