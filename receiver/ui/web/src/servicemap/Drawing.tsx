import { useEffect, type DOMAttributes, type KeyboardEvent, type ReactNode } from "react";
import { formatDuration, formatPercent } from "../lib/format";
import { navigate } from "../lib/router";
import type { Call, Service } from "./graph";
import { nearestToward, type Layout, type Point } from "./layout";
import { describe, formatRate, healthOf, type Health } from "./wording";

/** What the drawing and the tables share. */
export interface Pointing {
  /** What the pointer or the keyboard is on. */
  active: Service | Call | undefined;
  onActive: (item: Service | Call | undefined) => void;
  queryOf: (item: Service | Call) => string;
  /** The link that narrows the map to a service, or widens it again. */
  isolating: (service: Service) => string;
  matches: (item: Service | Call) => boolean;
}

export function activating(item: Service | Call, onActive: Pointing["onActive"]): DOMAttributes<Element> {
  const [enter, leave] = [() => onActive(item), () => onActive(undefined)];
  return { onPointerEnter: enter, onPointerLeave: leave, onFocus: enter, onBlur: leave };
}

const directions: Record<string, Point> = { ArrowLeft: { x: -1, y: 0 }, ArrowRight: { x: 1, y: 0 }, ArrowUp: { x: 0, y: -1 }, ArrowDown: { x: 0, y: 1 } };
/** An arrowhead for each colour that a line can have. */
const healths: (Health | "lit")[] = ["ok", "some", "bad", "lit"];

function focusBox(place: number): void {
  document.getElementById(`service-${place}`)?.focus();
}

export function Drawing({ layout, center, pointing }: { layout: Layout; center: Service | undefined; pointing: Pointing }): ReactNode {
  const { width, height, detailed, box, boxes, lines, loneTop } = layout;
  const { active, onActive, queryOf, isolating, matches } = pointing;
  const lit = new Set<Service | Call | undefined>([active]);
  for (const { call } of lines) if (call === active || call.from === active || call.to === active) lit.add(call).add(call.from).add(call.to);
  const emphasis = (item: Service | Call): string | undefined => (active ? (lit.has(item) ? "lit" : "dim") : matches(item) ? undefined : "dim");
  const colorOf = (call: Call): Health | "lit" => (lit.has(call) && healthOf(call) === "ok" ? "lit" : healthOf(call));
  const busiest = Math.max(...lines.map(({ call }) => call.perSecond));

  // The element that narrowed the map is gone, so the keyboard carries on from the centre.
  const centerPlace = boxes.findIndex(({ service }) => service === center);
  useEffect(() => {
    if (document.activeElement === document.body) focusBox(centerPlace);
  }, [centerPlace]);

  const onKeyDown = (event: KeyboardEvent, from: Layout["boxes"][number]): void => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "i") navigate(isolating(from.service));
    const direction = directions[event.key];
    const to = direction && nearestToward(boxes, from, direction);
    if (!to) return;
    event.preventDefault();
    focusBox(boxes.indexOf(to));
  };

  return (
    <div role="group" aria-label="Map" data-detailed={detailed}>
      <svg width={width} height={height} aria-hidden>
        {healths.map((health) => (
          <marker key={health} id={`arrow-${health}`} data-health={health} markerUnits="userSpaceOnUse" markerWidth={9} markerHeight={9} refX={8} refY={4.5} orient="auto">
            <path d="M0 0L9 4.5L0 9z" />
          </marker>
        ))}
        {lines.map(({ call, path }, i) => (
          <a key={i} className="map-line" href={queryOf(call)} tabIndex={-1} data-health={colorOf(call)} data-emphasis={emphasis(call)} {...activating(call, onActive)}>
            <title>{describe(call)}</title>
            <path className="reach" d={path} />
            <path d={path} strokeWidth={1 + 2.5 * Math.sqrt(call.perSecond / busiest)} markerEnd={`url(#arrow-${colorOf(call)})`} />
          </a>
        ))}
      </svg>
      {loneTop !== undefined && <p className="map-lone muted" style={{ top: loneTop - 24 }}>{lines.length > 0 ? "Without calls" : "No calls between services"}</p>}
      {boxes.map((placed, i) => {
        const { service, x, y } = placed;
        return (
          <div
            key={service.id} className="map-service" style={{ left: x, top: y, ...box }} {...activating(service, onActive)}
            data-health={healthOf(service)} data-emphasis={emphasis(service)} data-center={service === center || undefined}
          >
            <a id={`service-${i}`} href={queryOf(service)} aria-label={describe(service)} title={describe(service)} onKeyDown={(event) => onKeyDown(event, placed)}>
              <strong className="truncate">{service.name}</strong>
              {detailed && <Numbers item={service} />}
            </a>
            <a className="map-isolate" href={isolating(service)} tabIndex={-1} aria-hidden title="Show only its callers and callees (i)">◎</a>
          </div>
        );
      })}
      {lines.filter(({ call }) => detailed || call === active).map(({ call, label }) => (
        <a
          key={call.from.id + call.to.id} className="map-label" href={queryOf(call)} aria-label={describe(call)} title={describe(call)} style={{ left: label.x, top: label.y }}
          data-health={healthOf(call)} data-emphasis={emphasis(call)} {...activating(call, onActive)}
        >
          <Numbers item={call} />
        </a>
      ))}
    </div>
  );
}

function Numbers({ item: { perSecond, errors, p95 } }: { item: Service | Call }): ReactNode {
  return (
    <span className="map-numbers">
      <span>{formatRate(perSecond)}</span>
      {perSecond > 0 && <span>{formatDuration(p95)}</span>}
      {errors > 0 && <b>{formatPercent(errors)}</b>}
    </span>
  );
}
