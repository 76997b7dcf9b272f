// See a spike, box it, learn what is different, open a trace, send the link.
import { chart, chips, choose, drag, sendLink, settled, tableRows } from "./actions";
import { expect, test } from "./fixtures";
import { capture } from "./spaniel";

test.describe("on the demo", () => {
  test.use({ demo: "--history=1h" });

  test("the loop finds the slow build and its slow statement", async ({ page }) => {
    await page.goto("");
    await page.getByRole("columnheader", { name: "P99" }).getByRole("button").click();
    await expect(tableRows(page, "Services").first()).toContainText("checkout");
    await page.getByRole("link", { name: "checkout", exact: true }).click();

    // Of the last two hours, the last eighth has the slow requests, in the upper half of the log scale.
    await drag(chart(page, "HEATMAP(duration_ms)"), [0.85, 1], [1, 0.5]);
    const cause = page.locator(".difference").first();
    await expect(cause.getByRole("heading")).toHaveText("service.version");
    const slowBuild = cause.getByRole("button").first();
    await expect(slowBuild).toHaveAccessibleName(/^2\.15\.0: 100% of the selection/);

    const colleague = await sendLink(page);
    await expect(colleague.locator(".difference").first().getByRole("button").first()).toHaveAccessibleName((await slowBuild.getAttribute("aria-label"))!);
    await colleague.close();

    await choose(slowBuild, "Group by");
    await expect(tableRows(page, "Results")).toHaveText([/2\.14\.3/, /2\.15\.0/]);
    await page.getByRole("button", { name: "Traces of 2.15.0" }).click();
    await tableRows(page, "Traces").first().getByRole("link").click();
    await expect(page.getByRole("treeitem", { selected: true })).toContainText("PlaceOrder");
    await expect(page.getByRole("treeitem").filter({ hasText: "SELECT discounts" })).toContainText(/\d s/);
    await expect((await sendLink(page)).getByRole("treeitem", { selected: true })).toContainText("PlaceOrder");

    await page.goBack();
    await expect(page.getByRole("group", { name: "Selection" })).toContainText("service.version = 2.15.0");
  });
});

const astronomy = capture("otel-demo-astronomy");

test("the loop works on a capture of the OpenTelemetry demo", async ({ page, spaniel }) => {
  test.skip(!astronomy, "the captures are not on this machine");
  await spaniel.sendCapture(astronomy!);
  await page.goto("");
  await page.getByRole("button", { name: "Go to that time" }).click();
  await expect(page.getByRole("link", { name: "frontend", exact: true })).toBeVisible();
  await page.getByRole("link", { name: "Query", exact: true }).click();

  await drag(chart(page, "HEATMAP(duration_ms)"), [0, 1], [1, 0.7]);
  const cause = page.locator(".difference").first();
  await expect(cause).toContainText(/score \d+/);
  const column = await cause.getByRole("heading").innerText();
  await choose(cause.locator("button.bar").first(), "Show only");
  await expect(chips(page, "Where").nth(1)).toContainText(column);
  await settled(page);

  await page.getByRole("tab", { name: "Traces" }).click();
  const slowest = tableRows(page, "Traces").first().getByRole("link");
  const name = await slowest.innerText();
  await slowest.click();
  await expect(page.getByRole("treeitem", { selected: true })).toContainText(name);
  await expect((await sendLink(page)).getByRole("treeitem", { selected: true })).toContainText(name);
});
