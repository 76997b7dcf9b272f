import { csvFormatRows } from "d3-dsv";
import type { Cells, Value } from "../api/types";
import { outputsOf, type QueryAnswer } from "./request";
import { valueAt } from "./series";

/** Puts an apostrophe before text that a spreadsheet would run as a formula, by the rule of the server's CSV of rows. */
export function csvCell(value: Value): string {
  const text = String(value ?? "");
  return /^[\p{C}\p{Z}]*[=+\-@\t\r\n＝＋－＠]/u.test(text) && !/^-\d+(\.\d+)?(e[+-]\d+)?$/.test(text) ? `'${text}` : text;
}

/** The results, or their series. Any earlier period follows, and a column says which a line is of. Heatmaps have no cells. */
export function answerAsCSV({ asked, reply }: QueryAnswer, part: "results" | "series"): string {
  const keys = [...(asked.spec.breakdowns ?? []), ...outputsOf(asked).flatMap(({ key, heatmap }) => (heatmap ? [] : [key]))];
  const { comparison } = reply.data;
  const line = (period: string, time: string | undefined, cells: Value[]): string[] => [...(comparison ? [period] : []), ...(part === "series" ? [time ?? ""] : []), ...cells].map(csvCell);
  const lines = (period: string, entries: { time?: string; data: Cells }[] = []): string[][] =>
    entries.map(({ time, data }) => line(period, time, keys.map((key) => valueAt(data, key))));
  return `${csvFormatRows([line("period", "time", keys), ...lines("current", reply.data[part]), ...lines("earlier", comparison?.[part])])}\n`;
}
