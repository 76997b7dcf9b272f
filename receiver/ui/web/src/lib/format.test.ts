import { expect, test } from "vitest";
import { formatDuration, formatNumber, formatPercent, formatTime, formatValue } from "./format";

test("durations take the unit that they round to", () => {
  expect([0, 0.000_5, 0.25, 999.4, 999.9, 90_000, -1500].map(formatDuration)).toEqual(["0 ms", "500 ns", "250 µs", "999 ms", "1 s", "1.5 min", "-1.5 s"]);
});

test("numbers keep their whole part, and values all their digits", () => {
  expect([1_234_567.8, 12.3456, 0, 1e-9].map(formatNumber)).toEqual(["1,234,568", "12.35", "0", "1.000e-9"]);
  expect([1234567, "9007199254740993", "", null, false].map(formatValue)).toEqual(["1234567", "9007199254740993", '""', "(none)", "false"]);
});

test("a share is not rounded to none or all", () => {
  expect([0, 1e-6, 0.1234, 0.99999, 1].map(formatPercent)).toEqual(["0%", "<0.1%", "12.3%", ">99.9%", "100%"]);
});

test("local time follows daylight saving", () => {
  expect(formatTime(Date.UTC(2026, 0, 2, 15), "local")).toBe("2026-01-02 10:00:00");
  expect(formatTime(Date.UTC(2026, 6, 2, 15), "local")).toBe("2026-07-02 11:00:00");
  expect(formatTime(Date.UTC(2026, 6, 2, 15) + 7, "utc", { millis: true })).toBe("2026-07-02 15:00:00.007");
});
