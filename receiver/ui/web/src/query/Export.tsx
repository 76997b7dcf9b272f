import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { send } from "../api/client";
import { Icon } from "../components/Icon";
import { Menu } from "../components/Popover";
import { plural } from "../lib/format";
import { answerAsCSV } from "./csv";
import type { Exploring } from "./exploring";
import { MOST_ROWS } from "./Rows";
import { rowScan } from "./rowScan";

/** A file outlives the notices on the page, so its name says what it lacks. */
function download(what: string, csv: string | Blob, { incomplete = false, cut = false }): void {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob(["\uFEFF", csv], { type: "text/csv" })); // without the mark, Excel does not read UTF-8
  anchor.download = `spaniel-${cut ? `first-${MOST_ROWS}-` : ""}${what}${incomplete ? "-incomplete" : ""}.csv`;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}

export function Export({ exploring }: { exploring: Exploring }): ReactNode {
  const { answer, view } = exploring;
  const rows = useMutation({
    networkMode: "always",
    mutationFn: async () => {
      const { path, body } = rowScan(exploring, view.sort, MOST_ROWS);
      const response = await send(path, { body, headers: { Accept: "text/csv" } });
      download("rows", await response.blob(), { incomplete: response.headers.has("Spaniel-Missing"), cut: response.headers.has("Spaniel-Next") });
    },
  });
  const save = (part: "results" | "series"): void => download(part, answerAsCSV(answer, part), { incomplete: answer.reply.partial });
  return (
    <>
      {rows.error && (
        <span className="danger" role="alert">
          {rows.error.message}
        </span>
      )}
      <Menu
        label="Export"
        className="quiet"
        face={
          <>
            <Icon name="download" /> {rows.isPending ? "Exporting…" : "CSV"}
          </>
        }
        items={() => [
          { label: "Results", action: () => save("results") },
          { label: "Time series", action: () => save("series") },
          { label: view.selection ? "Selected rows" : "Rows", detail: `up to ${plural(MOST_ROWS, "row")}`, action: () => rows.mutate() },
        ]}
      />
    </>
  );
}
