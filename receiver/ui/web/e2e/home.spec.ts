import { chart, drag, tableRows } from "./actions";
import { expect, test } from "./fixtures";
import { HOUR, shop, START } from "./shop";
import { post } from "./spaniel";

test("with no data the home page says how to send some, and shows it when it comes", async ({ page, spaniel }) => {
  await page.goto("#/query");
  await page.getByRole("link", { name: "See how to send some." }).click();
  const [, url = "", body] = /curl '(.*?)'.* -d '(.*)'/s.exec(await page.getByText("curl").innerText()) ?? [];
  expect(url).toBe(`${spaniel.url}1/events/hello`);
  await post(url, body);
  await page.getByRole("navigation", { name: "Datasets without requests" }).getByRole("link", { name: "hello" }).click();
  await expect(tableRows(page, "Rows")).toHaveText([/hello12\.5/]);
});

test("each service has its rate, errors and latency, which lead to queries and traces", async ({ page, spaniel }) => {
  await spaniel.send("traces", shop());
  await page.goto(`#/?${HOUR}&by=Service`);
  await expect(tableRows(page, "Services")).toHaveText([/^web3600\.1\/s8\.3%20(\.\d)? ms(2|1\.99) s(2|1\.99) s$/, "db3600.1/s0%5 ms5 ms5 ms"]);
  await page.getByRole("link", { name: "8.3%" }).click();
  await expect(tableRows(page, "Results")).toHaveText([/^GET \/cart30B/]);
  await page.goBack();
  await drag(chart(page, "Errors"), [0, 1]);
  await expect(tableRows(page, "Traces")).toHaveText([/GET \/carterror/]);
});

test("a span from the Events API is a request, though it has no kind", async ({ page, spaniel }) => {
  const data = { "service.name": "beeline", name: "GET /", duration_ms: 7, "trace.trace_id": "ab".repeat(16), "trace.span_id": "cd".repeat(8) };
  await post(`${spaniel.url}1/batch/beeline`, JSON.stringify([{ time: new Date(START * 1000).toISOString(), data }]));
  await page.goto(`#/?${HOUR}`);
  await expect(tableRows(page, "Services")).toHaveText([/^beeline1.*7 ms$/]);
});

test("the theme follows the system until one is chosen", async ({ page }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto("");
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(15, 18, 23)");
  await page.getByRole("button", { name: "Use the light theme" }).click();
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(245, 246, 248)");
});
