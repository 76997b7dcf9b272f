import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import { ApiError, send } from "../api/client";
import { readTraceReply, type TraceReply } from "./reply";
import { buildTrace, type Trace } from "./tree";

export interface Fetched extends TraceReply {
  /** It has no spans if none was found. */
  trace: Trace;
}

/** Gives the 32 digits of an id in hex or of a UUID, or undefined for any other text. */
export function normalizeTraceId(text: string): string | undefined {
  const digits = text.trim().toLowerCase().replace(/^(.{8})-(.{4})-(.{4})-(.{4})-(.{12})$/, "$1$2$3$4$5");
  return /^[0-9a-f]{1,32}$/.test(digits) ? digits.padStart(32, "0") : undefined;
}

async function fetchTrace(id: string, signal: AbortSignal): Promise<Fetched> {
  try {
    const response = await send(`api/v3/traces/${id}?allow_partial=true`, { signal });
    const reply = await readTraceReply(response).catch(() => {
      throw new Error("The server's reply broke off before the end of the trace, so none of it is shown. Try again.");
    });
    return { ...reply, trace: buildTrace(reply.resourceSpans) };
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return { trace: buildTrace([]), resourceSpans: [] };
    throw error;
  }
}

export function useTrace(id: string): UseQueryResult<Fetched> {
  return useQuery({ queryKey: ["trace", id], queryFn: ({ signal }) => fetchTrace(id, signal), gcTime: 60_000 });
}
