import type { Page } from "@playwright/test";
import { expect, test } from "./fixtures";
import { traces, type TestSpan } from "./otlp";
import { startMs } from "./servicemap-data";
import { LOADED_DEMO, report } from "./timing";

const spanCount = 50_000;
const runs = 5;

test.use({ demo: LOADED_DEMO });

/** A batch job's HTTP and database calls, with 12 attributes each and an event on every tenth. */
function largeTrace(parentOf: (i: number) => number): TestSpan[] {
  const spans: TestSpan[] = [];
  const idOf = (i: number): string => (BigInt(i + 1) * 0x9e3779b97f4a7c15n).toString(16).slice(-16);
  for (let i = 0; i < spanCount; i++) {
    const parent = i > 0 ? spans[parentOf(i)] : undefined;
    const share = parentOf(i) === i - 1 ? 0.9999 : 0.1;
    const start = parent ? parent.startMs + ((i % 8) / 8) * (1 - share) * parent.durationMs : startMs;
    const call: TestSpan["attributes"] = i % 2
      ? { "http.request.method": "GET", "http.route": `/api/v${i % 40}/items/{id}`, "url.full": `https://items.example.com/api/items/${i}?expand=stock`, "http.response.status_code": 200 }
      : { "db.system.name": "postgresql", "db.namespace": "shop", "db.query.text": `SELECT id, name, price FROM items_${i % 40} WHERE tenant = $1 AND id = $2`, "db.response.returned_rows": i % 17 };
    spans.push({
      trace: "b16", id: idOf(i), parent: parent?.id, service: `service-${i % 12}`, name: `${i % 2 ? "GET /api/items" : "SELECT shop.items"}_${i % 40}`,
      startMs: start, durationMs: parent ? share * parent.durationMs : 60_000, error: i % 500 === 499,
      attributes: {
        ...call, "server.address": `host-${i % 30}.example.com`, "server.port": 8080, "network.protocol.version": "1.1", "thread.id": i % 64,
        "thread.name": `pool-1-thread-${i % 64}`, "user.id": `user-${idOf(i).slice(0, 8)}`, "cache.hit": i % 3 === 0, "queue.wait_ms": (i % 100) / 8,
      },
      otlp: i % 10 ? {} : { events: [{ name: "retry", timeUnixNano: `${Math.ceil(start)}000000` }] },
    });
  }
  return spans;
}

/** From the start of the navigation until the frame with the first rows has been drawn. */
async function timeOpening(page: Page): Promise<number> {
  await page.goto("about:blank");
  await page.goto("#/trace/b16", { waitUntil: "commit" });
  return page.evaluate(async () => {
    while (!document.querySelector("[role=treeitem]")) await new Promise(requestAnimationFrame);
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now();
  });
}

/** The times between frames, while each frame scrolls by some pixels or presses the next of some keys. */
function timeFrames(page: Page, action: number | string[], count = 100): Promise<number[]> {
  return page.getByRole("tree").evaluate(async (tree, { action, count }) => {
    const times: number[] = [];
    for (let i = 0, last = await new Promise(requestAnimationFrame); i < count; i++) {
      if (typeof action === "number") tree.scrollTop += action;
      else tree.dispatchEvent(new KeyboardEvent("keydown", { key: action[i % action.length], bubbles: true }));
      const now = await new Promise(requestAnimationFrame);
      times.push(now - last);
      last = now;
    }
    return times;
  }, { action, count });
}

const shapes = { "bushy": (i: number) => (i - 1) >> 3, "one chain": (i: number) => i - 1 };

for (const [shape, parentOf] of Object.entries(shapes)) {
  test(`a trace of 50,000 spans, ${shape}`, async ({ page, spaniel }) => {
    const spans = largeTrace(parentOf);
    await spaniel.send("traces", ...Array.from({ length: spanCount / 5000 }, (_, i) => traces(spans.slice(5000 * i, 5000 * (i + 1)))));

    const openings: number[] = [];
    const fetches: number[] = [];
    for (let run = 0; run < runs; run++) {
      openings.push(await timeOpening(page));
      fetches.push(await page.evaluate(() => performance.getEntriesByType("resource").find(({ name }) => name.includes("/traces/"))?.duration ?? NaN));
    }
    await expect(page.getByText("50,000 spans", { exact: true })).toBeVisible();
    report("Opening", openings);
    report("  of which the server's reply", fetches);
    report("A frame, scrolling 100 px", await timeFrames(page, 100));
    report("A frame, scrolling to all new rows", await timeFrames(page, 9000));
    await page.keyboard.press("End");
    report("A frame, moving the selection", await timeFrames(page, ["ArrowUp"]));
    report("A frame, zooming", await timeFrames(page, ["+", "-"], 40));
    report("A frame, collapsing and expanding all", await timeFrames(page, ["<", ">"], 40));

    const before = performance.now();
    await page.getByLabel("Search spans").fill("items_7");
    await page.getByLabel("Matches", { exact: true }).filter({ hasText: /\d/ }).waitFor();
    report("The first search", [performance.now() - before]);
  });
}
