import type { Locator } from "@playwright/test";
import type { Cells, QueryReply, Spec } from "../src/api/types";
import { post, type Spaniel } from "./spaniel";

/** Runs the query that a link leads to, and gives each group's breakdowns and COUNT. */
export async function groupsBehind(spaniel: Spaniel, link: Locator): Promise<Cells[]> {
  const params = new URLSearchParams((await link.getAttribute("href"))?.replace("#/query?", ""));
  const { filters, breakdowns } = JSON.parse(params.get("q") ?? "") as Spec;
  const spec = { filters, breakdowns, start_time: Number(params.get("start")), end_time: Number(params.get("end")) };
  const reply = (await (await post(`${spaniel.url}1/query/__all__?series=false`, JSON.stringify(spec))).json()) as QueryReply;
  return reply.data.results.map((group) => group.data);
}

export const hostileTexts = [
  `<img src=x onerror="document.title='run'">`,
  "</script><style>*{display:none}</style>",
  "javascript:alert(1)",
  "__proto__",
  "a&b=c#d?e %25 \\ \u202eright-to-left \u{1F415}",
];
