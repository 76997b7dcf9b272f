import type { ReactNode } from "react";
import { LIVE_SECONDS } from "../api/useScan";
import { linkWith, navigate, useRoute } from "../lib/router";
import { useTimeRange } from "../lib/timeRange";

/** Whether the page follows the present. A fixed range does not. */
export function useLive(): boolean {
  const [{ params }, range] = [useRoute(), useTimeRange()];
  return params.has("live") && "last" in range;
}

export function LiveToggle(): ReactNode {
  const [live, moving] = [useLive(), "last" in useTimeRange()];
  const title = moving ? `Run again every ${LIVE_SECONDS} seconds` : "Choose a range such as the last hour first";
  return (
    <button type="button" aria-pressed={live} disabled={!moving} title={title} onClick={() => navigate(linkWith({ live: live ? undefined : 1 }), { replace: true })}>
      Live
    </button>
  );
}
