import type { ReactNode } from "react";

export function TracePage({ traceId }: { traceId: string }): ReactNode {
  return <h1 className="page">Trace {traceId}</h1>;
}
