import { useEffect } from "react";
import { send } from "../api/client";
import type { Spec, Times } from "../api/types";
import type { QueryAnswer } from "../query/request";
import { reviveSpec } from "../query/view";

export interface Entry {
  id: string;
  dataset: string;
  query: Spec & Omit<Times, "granularity">;
  user?: string;
  ran_at: string;
}

export async function fetchHistory(signal: AbortSignal): Promise<Entry[]> {
  return JSON.parse(await (await send("1/history", { signal })).text(), reviveSpec) as Entry[];
}

/** An answer that is left sooner than this was a step on the way to another. */
const DWELL_MS = 1500;

const recorded = new WeakSet<QueryAnswer>();

/** Adds an answer's query to the team's history, with the times that it covered. */
export function useRecording(answer: QueryAnswer | undefined): void {
  useEffect(() => {
    if (!answer || recorded.has(answer)) return;
    const timer = setTimeout(() => {
      recorded.add(answer);
      const { dataset, spec } = answer.asked;
      const { start_time, end_time } = answer.reply.query;
      const query = { ...spec, start_time, end_time, granularity: spec.granularity && answer.reply.query.granularity };
      // A fault must not get in the way of the answer. The history's own page shows when it is unavailable.
      send(`1/history/${encodeURIComponent(dataset)}`, { body: query }).catch(() => recorded.delete(answer));
    }, DWELL_MS);
    return () => clearTimeout(timer);
  }, [answer]);
}
