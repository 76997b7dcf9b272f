import { graphlib, layout as arrange } from "@dagrejs/dagre";
import type { Call, Graph, Service } from "./graph";

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

/** Boxes and labels are placed by their centres. */
export interface Layout extends Size {
  /** Whether boxes have room for numbers, and lines for labels. */
  detailed: boolean;
  box: Size;
  boxes: (Point & { service: Service })[];
  /** Each path is for SVG. */
  lines: { call: Call; path: string; label: Point }[];
  /** Where the services without calls begin, if there are any. */
  loneTop: number | undefined;
}

/** The services that have calls, in ranks. Ranks follow each other along x, or if downward along y. */
interface Ranked extends Size {
  downward: boolean;
  boxes: Layout["boxes"];
  routes: { call: Call; bends: Point[]; label?: Point }[];
}

const margin = 20;
const gap = 12;

/** The space that a map has on a laptop. */
const typical: Size = { width: 960, height: 620 };

/** Callers come before their callees, and services without calls in a grid below. The same graph always looks the same. */
export function layOut({ services, calls }: Graph): Layout {
  const detailed = services.length <= 24 && calls.length <= 32;
  // On a large map, a few long names are cut rather than widen every box.
  const lengths = services.map(({ name }) => name.length).sort((a, b) => b - a);
  const letters = Math.min(lengths[detailed ? 0 : Math.floor(lengths.length / 25)] ?? 0, 24);
  const box = detailed ? { width: Math.max(7.6 * letters + 20, 170), height: 48 } : { width: 7.2 * letters + 22, height: 21 };
  const byId = services.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const called = new Set(calls.flatMap(({ from, to }) => [from, to]));
  const [linked, lone] = [byId.filter((service) => called.has(service)), byId.filter((service) => !called.has(service))];

  let ranked = rank(linked, calls, box, detailed, false);
  if (!detailed) ranked = packed(ranked, box);
  else if (fitOf(ranked) < 0.9) ranked = [ranked, rank(linked, calls, box, detailed, true)].sort((a, b) => fitOf(b) - fitOf(a))[0] ?? ranked;

  const { width, height } = ranked;
  const [pitchX, pitchY] = [box.width + gap, box.height + gap];
  const columns = Math.min(lone.length, Math.max(Math.floor((width - 2 * margin + gap) / pitchX), Math.ceil(Math.sqrt((1.5 * lone.length * pitchY) / pitchX))));
  const loneTop = height + 1.5 * margin;
  return {
    detailed,
    box,
    width: Math.max(width, columns * pitchX - gap + 2 * margin),
    height: lone.length > 0 ? loneTop + Math.ceil(lone.length / columns) * pitchY - gap + margin : height,
    loneTop: lone.length > 0 ? loneTop : undefined,
    boxes: [
      ...ranked.boxes.toSorted((a, b) => (ranked.downward ? a.y - b.y || a.x - b.x : a.x - b.x || a.y - b.y)),
      ...lone.map((service, i) => ({ service, x: margin + (i % columns) * pitchX + box.width / 2, y: loneTop + Math.floor(i / columns) * pitchY + box.height / 2 })),
    ],
    lines: linesOf(ranked, box),
  };
}

function fitOf({ width, height }: Size): number {
  return Math.min(typical.width / width, typical.height / height);
}

function rank(services: Service[], calls: Call[], box: Size, labelled: boolean, downward: boolean): Ranked {
  if (calls.length === 0) return { width: 0, height: 0, downward, boxes: [], routes: [] };
  // Dagre keeps names as the keys of plain objects, so it is given numbers.
  const places = new Map(services.map((service, i) => [service, i]));
  const placeOf = (service: Service): number => places.get(service) ?? 0;
  const ends = ({ from, to }: Call): [string, string] => [String(placeOf(from)), String(placeOf(to))];

  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: downward ? "TB" : "LR", acyclicer: "greedy", nodesep: 20, edgesep: 12, ranksep: downward ? 40 : 56, marginx: margin, marginy: margin });
  for (const service of services) graph.setNode(String(placeOf(service)), { ...box });
  for (const call of calls.toSorted((a, b) => placeOf(a.from) - placeOf(b.from) || placeOf(a.to) - placeOf(b.to))) {
    graph.setEdge(...ends(call), labelled ? { width: 56, height: 42, labelpos: "c" } : {});
  }
  arrange(graph);
  const { width, height } = graph.graph() as Size;
  return {
    width,
    height,
    downward,
    boxes: services.map((service, i) => {
      const { x, y } = graph.node(String(i)) as Point;
      return { service, x, y };
    }),
    routes: calls.map((call) => {
      const { points, x, y } = graph.edge(...ends(call)) as Point & { points: Point[] };
      return { call, bends: points.slice(1, -1), label: labelled ? { x, y } : undefined };
    }),
  };
}

/**
 * Dagre leaves much room to keep lines straight. This keeps its order within each rank, but spreads the rank's boxes
 * and passing lines evenly over one height, and the ranks over the width that goes with that height.
 */
function packed(ranked: Ranked, box: Size): Ranked {
  const boxes = ranked.boxes.map((placed) => ({ ...placed }));
  const ranks = new Map<number, Point[]>(boxes.toSorted((a, b) => a.x - b.x).map(({ x }) => [x, []]));
  const routes = ranked.routes.map(({ call, bends }) => ({ call, bends: bends.filter(({ x }) => ranks.has(x)).map((bend) => ({ ...bend })) }));
  for (const point of [...boxes, ...routes.flatMap((route) => route.bends)]) ranks.get(point.x)?.push(point);

  const roomOf = (point: Point): number => ("service" in point ? box.height + 3 : 2);
  const roomOfAll = (points: Point[]): number => points.reduce((sum, point) => sum + roomOf(point), 0);
  const height = Math.max(...[...ranks.values()].map((points) => Math.max(roomOfAll(points), Math.min(3 * roomOfAll(points), typical.height - 60))), 0);
  const between = Math.min(Math.max(((height * typical.width) / typical.height - ranks.size * box.width) / (ranks.size - 1), 48), 240);
  [...ranks.values()].forEach((points, i) => {
    const spare = (height - roomOfAll(points)) / points.length;
    let top = margin;
    for (const point of points.sort((a, b) => a.y - b.y)) {
      point.x = margin + box.width / 2 + i * (box.width + between);
      point.y = top + (roomOf(point) + spare) / 2;
      top += roomOf(point) + spare;
    }
  });
  return ranks.size === 0 ? ranked : { ...ranked, boxes, routes, width: ranks.size * (box.width + between) - between + 2 * margin, height: height + 2 * margin };
}

function linesOf({ boxes, routes, downward }: Ranked, box: Size): Layout["lines"] {
  // All is worked out as if ranks followed each other along x.
  const turned = ({ x, y }: Point): Point => (downward ? { x: y, y: x } : { x, y });
  const half = turned({ x: box.width / 2, y: box.height / 2 });
  const centers = new Map(boxes.map((placed) => [placed.service, turned(placed)]));
  const rankPlaces = new Set([...centers.values()].map(({ x }) => x));
  const spell = (point: Point): string => `${turned(point).x} ${turned(point).y}`;

  return routes.map(({ call, bends, label }) => {
    const [from = half, to = half] = [centers.get(call.from), centers.get(call.to)];
    const heading = Math.sign(to.x - from.x);
    // A line passes a rank level, so that it stays clear of the boxes.
    const middle = bends.map(turned).flatMap(({ x, y }) => (rankPlaces.has(x) ? [{ x: x - heading * half.x, y }, { x: x + heading * half.x, y }] : [{ x, y }]));
    // It meets a box a little toward where it is going, so that arrows fan out, and a call back keeps apart from the call.
    const port = (center: Point, side: number, toward: Point): Point => ({
      x: center.x + side * half.x,
      y: center.y + half.y * (0.6 * Math.tanh((toward.y - center.y) / 120) + (heading < 0 ? 0.3 : 0)),
    });
    const points = [port(from, heading, middle[0] ?? to), ...middle, port(to, -heading, middle.at(-1) ?? from)];
    const path = points.map((point, i) => {
      const last = points[i - 1];
      const x = last && (last.x + point.x) / 2;
      return last && x !== undefined ? `C${spell({ x, y: last.y })} ${spell({ x, y: point.y })} ${spell(point)}` : `M${spell(point)}`;
    });
    const [a = from, b = to] = points.slice((points.length >> 1) - 1);
    return { call, path: path.join(""), label: label ?? turned({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 }) };
  });
}

/** The nearest of some points in a direction. One that lies straight ahead counts as nearer. */
export function nearestToward<Item extends Point>(items: Item[], from: Point, direction: Point): Item | undefined {
  const ahead = ({ x, y }: Point): number => (x - from.x) * direction.x + (y - from.y) * direction.y;
  const aside = ({ x, y }: Point): number => Math.abs((x - from.x) * direction.y + (y - from.y) * direction.x);
  const cost = (point: Point): number => ahead(point) + 2 * aside(point);
  return items.filter((item) => ahead(item) > 0).sort((a, b) => cost(a) - cost(b))[0];
}
