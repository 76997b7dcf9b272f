import type { TestSpan } from "./otlp";

/** 2026-01-02 15:00:00 UTC */
export const startMs = 1_767_366_000_000;

/** The map of the 100 seconds from then. */
export const mapLink = `#/map?start=${startMs / 1000}&end=${startMs / 1000 + 100}`;

let traceCount = 0;

/** One request that passes through these services in turn. Each takes 10 ms more than the next. */
export function request(services: string[], last: Partial<TestSpan> = {}): TestSpan[] {
  const trace = (++traceCount).toString(16);
  return services.map((service, i) => ({
    trace, id: (i + 1).toString(16), parent: i > 0 ? i.toString(16) : undefined, service, name: "handle",
    startMs: startMs + i, durationMs: 10 * (services.length - i), ...(i === services.length - 1 && last),
  }));
}

/** A system in five tiers, whose services call up to three of the tiers below. A few call back, and three stand alone. */
export function tieredSystem(count: number): TestSpan[] {
  const areas = ["cart", "payment", "search", "profile", "inventory", "shipping", "pricing", "ledger", "review", "notification"];
  const tiers = ["gateway", "api", "service", "worker", "store"];
  const firsts = [0, 0.04, 0.2, 0.5, 0.78, 1].map((share) => Math.round(share * (count - 3)));
  const tierOf = (i: number): number => firsts.findLastIndex((first) => first <= i);
  const name = (i: number): string => `${areas[i % 10]}-${tiers[tierOf(i)] ?? "cron"}-${Math.floor(i / 10)}`;
  return Array.from({ length: count }, (_, i) => {
    const [from = 0, to = 0] = firsts.slice(tierOf(i) - 1);
    if (tierOf(i) === 0 || tierOf(i) === tiers.length) return request([name(i)]);
    const callers = [i * 7, i * 11 + 1, i * 13 + 5].slice(0, 1 + (i % 3)).map((pick, n) => (n < 2 ? from + (pick % (to - from)) : pick % to));
    return callers.flatMap((caller) => request([name(caller), name(i), ...(i % 29 === 0 ? [name(caller)] : [])], { error: i % 31 === 0 }));
  }).flat();
}
