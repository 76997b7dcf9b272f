import "./app.css";
import type { ReactNode } from "react";
import { link, useRoute } from "../lib/router";
import { ServiceMapPage } from "../servicemap/ServiceMapPage";
import { TracePage } from "../trace/TracePage";

export function App(): ReactNode {
  const { path } = useRoute();
  const traceId = /^\/trace\/(.+)$/.exec(path)?.[1];
  return (
    <>
      <header className="top">
        <a href={link("/map")}>Service map</a>
      </header>
      <main>{traceId ? <TracePage key={traceId} traceId={traceId} /> : <ServiceMapPage />}</main>
    </>
  );
}
