const { SPANS = "1000000" } = process.env;
const SPANS_PER_REQUEST = 6.1;

/** The flags with which the demo loads about SPANS spans of its shop, over two hours. */
export const LOADED_DEMO = `--history=2h --rate=${Math.ceil(Number(SPANS) / SPANS_PER_REQUEST / 7200)}`;

/** Prints a benchmark's line, from its times in milliseconds. */
export function report(what: string, times: number[]): void {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share: number): string => (sorted[Math.ceil(share * sorted.length) - 1] ?? NaN).toFixed(0);
  console.log(`${what.padEnd(40)} median ${at(0.5)} ms, P95 ${at(0.95)} ms, most ${at(1)} ms, of ${times.length}`);
}
