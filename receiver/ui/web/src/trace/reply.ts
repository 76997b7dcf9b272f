import type { ResourceSpans } from "./otlp";

export interface TraceReply {
  resourceSpans: ResourceSpans[];
  missing?: string[];
}

/** Comes between the items of resourceSpans and nowhere else, since a quote within a string is escaped. */
const boundary = ',{"resource":';

/**
 * Parses a reply of /api/v3/traces. A large trace is tens of megabytes, so the items between the first and the last
 * are parsed as they arrive, while the server is still writing. It throws if the reply is unfinished.
 */
export async function readTraceReply(response: Response): Promise<TraceReply> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const middle: ResourceSpans[][] = [];
  let head: string | undefined;
  let pending = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const cut = head === undefined ? chunk.value.indexOf(boundary) : chunk.value.lastIndexOf(boundary);
    if (cut < 0) {
      pending += chunk.value;
      continue;
    }
    const whole = pending + chunk.value.slice(0, cut);
    if (head === undefined) head = whole;
    else middle.push(JSON.parse(`[${whole.slice(1)}]`) as ResourceSpans[]);
    pending = chunk.value.slice(cut);
  }
  const { result, missing } = JSON.parse((head ?? "") + pending) as { result: { resourceSpans?: ResourceSpans[] }; missing?: string[] };
  return { resourceSpans: [result.resourceSpans ?? [], ...middle].flat(), missing };
}
