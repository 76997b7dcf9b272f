import { defineConfig } from "vitest/config";

const server = process.env.SPANIEL_URL ?? "http://127.0.0.1:4320";

export default defineConfig({
  base: "./",
  build: {
    outDir: "../dist",
    emptyOutDir: true,
    assetsInlineLimit: 0, // the Content-Security-Policy allows files alone
    modulePreload: { polyfill: false },
    license: { fileName: "assets/licenses.md" },
    chunkSizeWarningLimit: 700,
    rolldownOptions: {
      // Libraries mark their modules "use client", which means nothing without a server.
      onLog: (level, log, print) => (log.code === "MODULE_LEVEL_DIRECTIVE" ? undefined : print(level, log)),
    },
  },
  server: { host: "127.0.0.1", proxy: { "/1/": server, "/api/": server } },
  test: { include: ["src/**/*.test.ts"], env: { TZ: "America/New_York" }, testTimeout: 60_000 },
});
