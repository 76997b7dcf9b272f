// Times each click of the loop, from the event until the frame that shows its answer. No cache of the browser's or the server's is used.
//   SPANS=N           loads about so many spans of the demo's shop, over two hours
//   SPANIEL_URL=URL   uses a server that is running, and the HOURS (2) before its newest row
import type { Page } from "@playwright/test";
import type { QueryReply, RowsReply } from "../src/api/types";
import { box, chart, choose, drag, tableRows } from "./actions";
import { expect, test } from "./fixtures";
import { post } from "./spaniel";
import { LOADED_DEMO, report } from "./timing";

const { SPANIEL_URL, HOURS = "2" } = process.env;
const RUNS = 5;

test.use({ extraHTTPHeaders: { "Cache-Control": "no-cache" } });
if (SPANIEL_URL) test.use({ baseURL: new URL("./", SPANIEL_URL).href });
else test.use({ demo: LOADED_DEMO });

interface Timing {
  ms: number;
  /** How much of that its longest request took. */
  requestMs: number;
}

/** The time from the last press of a button or key, which changes the URL, until a frame is drawn with no query running. */
async function timed(page: Page, act: () => Promise<void>): Promise<Timing> {
  const watch = await page.evaluateHandle(() => {
    let pressed = NaN;
    for (const type of ["pointerup", "keydown"]) addEventListener(type, ({ timeStamp }) => (pressed = timeStamp), { capture: true });
    const frame = (): Promise<number> => new Promise(requestAnimationFrame);
    const shown = async (): Promise<Timing> => {
      await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
      do await frame();
      while (document.querySelector("[data-state=running]") || !document.querySelector("canvas"));
      await new Promise((resolve) => setTimeout(resolve));
      const requests = performance.getEntriesByType("resource").filter(({ name, startTime }) => startTime > pressed && name.includes("allow_partial"));
      return { ms: performance.now() - pressed, requestMs: Math.max(0, ...requests.map(({ duration }) => duration)) };
    };
    return { timing: shown() };
  });
  await act();
  const timing = await watch.evaluate(({ timing }) => timing);
  await expect(page.getByRole("alert")).toHaveCount(0);
  return timing;
}

test("from a click to its chart", async ({ page, baseURL }) => {
  const ask = async <Reply>(route: string, body: object): Promise<Reply> => (await (await post(`${baseURL}1/${route}/__all__`, JSON.stringify(body))).json()) as Reply;
  const [newest] = (await ask<RowsReply>("rows", { start_time: 0, end_time: Math.ceil(Date.now() / 1000) + 86_400, limit: 1 })).rows;
  const end = Math.ceil(Date.parse(newest?.time ?? "") / 1000) + 1;
  const start = end - Number(HOURS) * 3600;
  const count = await ask<QueryReply>("query", { start_time: start, end_time: end, filters: [{ column: "trace.span_id", op: "exists" }] });
  console.log(`${count.data.results[0]?.rows.toLocaleString("en-US")} spans in the range`);

  const heatmap = chart(page, "HEATMAP(duration_ms)");
  const steps: Record<string, () => Promise<void>> = {
    "Services: three charts and a table": () => page.getByRole("link", { name: "Services", exact: true }).click(),
    "Query: heatmap (log) and count": () => page.getByRole("link", { name: "Query", exact: true }).click(),
    "A box: BubbleUp": () => drag(heatmap, [0.85, 1], [1, 0.7]),
    "A cell: its traces": () => drag(heatmap, [0.9, 1]),
    "The heatmap on a linear scale": () => page.getByRole("button", { name: "Linear" }).click(),
    "Group by service": async () => {
      await box(page, "Group by").fill("service.name");
      await box(page, "Group by").press("Enter");
    },
    "The results": () => page.getByRole("tab", { name: "Results" }).click(),
    "A result's cell: filter": () => choose(tableRows(page, "Results").first().getByRole("button").first(), "Show only"),
    "A drag: zoom": () => drag(chart(page, "COUNT"), [0.25, 0.5], [1, 0.5]),
  };
  const times = new Map(Object.keys(steps).map((name) => [name, [] as Timing[]]));
  for (let run = 0; run < RUNS; run++) {
    await page.goto("about:blank");
    await page.goto(`#/history?start=${start}&end=${end}`);
    for (const [name, act] of Object.entries(steps)) times.get(name)?.push(await timed(page, act));
  }
  for (const [name, timings] of times) {
    report(name, timings.map(({ ms }) => ms));
    report("  of which the request", timings.map(({ requestMs }) => requestMs));
  }
});
