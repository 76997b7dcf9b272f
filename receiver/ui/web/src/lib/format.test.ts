import { expect, test } from "vitest";
import { formatDuration, formatNumber, formatPercent, formatTime, formatValue, parseTime } from "./format";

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

test("a time is read as it is pasted from a log or an alert", () => {
  const texts = ["2026-01-02 10:00", " 2026-01-02T15:00:00.123Z ", "2026-01-02 16:00:00 +0100", "2026-01-02 15:00:00 UTC", "1767366000", "1767366000123", "1767366000.5"];
  expect(texts.map((text) => parseTime(text, "local"))).toEqual(texts.map(() => 1_767_366_000));
  expect(parseTime("2026-01-02", "utc")).toBe(1_767_312_000);
  expect(["2026-02-30", "2026-01-02 25:00", "1/2/2026", ""].map((text) => parseTime(text, "utc"))).toEqual([undefined, undefined, undefined, undefined]);
});
