import type { ReactNode } from "react";

export function ServiceMapPage(): ReactNode {
  return <h1 className="page">Service map</h1>;
}
