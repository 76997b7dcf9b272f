import { join } from "node:path";
import { test as base, type BrowserContext, expect } from "@playwright/test";
import { Spaniel } from "./spaniel";

export { expect };

/** Takes the UI's files from a folder that `vite build --outDir` wrote, so that a change can be tried without linking bin/spaniel again. */
async function serveFiles(context: BrowserContext, folder: string): Promise<void> {
  await context.route(/\/(assets\/[^/]+)?$/, async (route) => {
    const [, page = "", asset] = /^(.*?\/)(assets\/[^/]+)?$/.exec(route.request().url()) ?? [];
    const policy = (await fetch(page)).headers.get("content-security-policy") ?? "";
    await route.fulfill({ path: join(folder, asset ?? "index.html"), headers: { "content-security-policy": policy } });
  });
}

/**
 * `spaniel` is an empty server for one test, and the page's base URL: `page.goto("#/map")`.
 * With the option `demo` it is `spaniel demo` with those flags.
 * Every test fails if its pages throw, break the Content-Security-Policy, or ask another host for anything.
 */
export const test = base.extend<{ config: string | undefined; demo: string | undefined; spaniel: Spaniel; watched: void }>({
  config: [undefined, { option: true }],
  demo: [undefined, { option: true }],
  spaniel: async ({ config, demo }, provide) => {
    const spaniel = await (demo ? Spaniel.demo(demo.split(" ")) : Spaniel.start(config));
    await provide(spaniel);
    await spaniel.stop();
  },
  baseURL: ({ spaniel }, provide) => provide(spaniel.url),
  watched: [
    async ({ context }, provide) => {
      if (process.env.UI_FILES) await serveFiles(context, process.env.UI_FILES);
      const faults: string[] = [];
      context.on("weberror", (error) => faults.push(error.error().stack ?? error.error().message));
      context.on("console", (message) => {
        if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) faults.push(message.text());
      });
      context.on("request", (request) => {
        const page = request.isNavigationRequest() ? request.url() : request.frame().url();
        if (new URL(request.url()).origin !== new URL(page).origin) faults.push(`a request to ${request.url()}`);
      });
      await provide();
      expect(faults).toEqual([]);
    },
    { auto: true },
  ],
});
