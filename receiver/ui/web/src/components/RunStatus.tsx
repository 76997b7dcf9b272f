import type { ReactNode } from "react";
import type { Scanned } from "../api/types";
import type { Run } from "../api/useScan";
import { formatBytes, formatCompact, formatDuration, formatPercent, formatTime, plural } from "../lib/format";
import { useZone } from "../lib/preferences";

const TIERS: Record<string, string> = { head: "in memory", disk: "on disk", s3: "in S3", lambda: "in Lambda", cache: "from earlier results" };

/** One line: how far a run has come and a way to cancel it, or what it scanned and how fresh that was. */
export function RunStatus({ run, reply }: { run: Run; reply: Scanned | undefined }): ReactNode {
  const { state, progress } = run;
  const share = progress?.rows_total ? progress.rows_done / progress.rows_total : undefined;
  return (
    <div className="run-status" data-state={state}>
      {state === "running" && (
        <>
          <progress aria-label="Progress" value={share} />
          <span>{progress && share !== undefined ? `${formatPercent(share)} of ${formatCompact(progress.rows_total)} rows` : "Running…"}</span>
          <button type="button" onClick={run.cancel}>
            Cancel
          </button>
        </>
      )}
      {(state === "cancelled" || state === "failed") && (
        <>
          <span role="status">{state === "failed" ? "Failed." : "Cancelled."}</span>
          <button type="button" onClick={run.again}>
            Run again
          </button>
        </>
      )}
      {state === "done" && reply && <Scope stats={reply.stats} />}
    </div>
  );
}

function Scope({ stats }: { stats: Scanned["stats"] }): ReactNode {
  const zone = useZone();
  const tiers = Object.entries(stats.segments).filter(([, count]) => count > 0);
  const segments = tiers.map(([tier, count], i) => `${i ? count : plural(count, "segment")} ${TIERS[tier] ?? tier}`).join(", ");
  const fresh = stats.fresh_until && formatTime(Date.parse(stats.fresh_until), zone);
  const today = formatTime(Date.now(), zone).slice(0, 11);
  const parts = [
    `Scanned ${plural(stats.rows_read, "row")}${stats.bytes_read ? ` (${formatBytes(stats.bytes_read)})` : ""} in ${formatDuration(stats.elapsed_ms)}`,
    fresh ? `fresh as of ${fresh.replace(today, "")}` : "still catching up, so rows may be missing",
    segments,
  ];
  const text = parts.filter(Boolean).join(" · ");
  return (
    <span className="truncate" role="status" title={text}>
      {text}
    </span>
  );
}
