import type { Spec } from "../src/api/types";
import { type TestSpan, traces } from "./otlp";

/** 2026-01-02 15:00:00 UTC, which is 10:00 where the tests' browser is. */
export const START = 1_767_366_000;
export const HOUR = `start=${START}&end=${START + 3600}`;

export const queryURL = (spec: Spec, more = ""): string => `#/query?${HOUR}&q=${encodeURIComponent(JSON.stringify(spec))}${more}`;

/**
 * One hour, in which `web` takes a request every 10 seconds and calls `db`: 360 spans of each.
 * Every third is /cart and the rest /home. Every twelfth, which is a /cart, fails with an event and takes 2 s in place of 20 ms.
 * The hour before has only `web`'s /home, half as often.
 */
export function shop(): object {
  const spans = Array.from({ length: 360 }, (_, i): TestSpan[] => {
    const [trace, startMs, error] = [(i + 1).toString(16), (START + 10 * i) * 1000, i % 12 === 0];
    const route = i % 3 ? "/home" : "/cart";
    const request = { trace, id: "1", service: "web", name: `GET ${route}`, startMs, durationMs: error ? 2000 : 20, error };
    const attributes = { "http.route": route, region: error ? "south" : "north", items: i };
    const events = error ? [{ name: "exception", timeUnixNano: `${startMs}000000` }] : [];
    const earlier = i % 3 === 1 ? [{ ...request, trace: `e${trace.padStart(4, "0")}`, startMs: startMs - 3_600_000, attributes }] : [];
    return [{ ...request, attributes, otlp: { events } }, { trace, id: "2", parent: "1", service: "db", name: "SELECT", startMs: startMs + 1, durationMs: 5 }, ...earlier];
  });
  return traces(spans.flat());
}
