import { expect, test } from "vitest";
import { neighbourhood, trimmed, type Graph, type Service } from "./graph";
import { layOut, nearestToward } from "./layout";

const traffic = { perSecond: 1, errors: 0, p50: 1, p95: 1, filters: [] };

function graphOf(count: number, pairs: [from: number, to: number][]): Graph {
  const services = Array.from({ length: count }, (_, i): Service => ({ ...traffic, id: `s${i}`, name: `service-${i}` }));
  const unique = [...new Map(pairs.filter(([from, to]) => from !== to).map((pair) => [pair.join(), pair])).values()];
  return { services, calls: unique.map(([from, to]) => ({ ...traffic, from: services[from]!, to: services[to]! })) };
}

const pairs = (count: number, pair: (i: number) => [number, number]): [number, number][] => Array.from({ length: count }, (_, i) => pair(i));

test.each<[string, Graph]>([
  ["one service", graphOf(1, [])],
  ["100 without calls", graphOf(100, [])],
  ["a cycle and a lone service", graphOf(4, [[0, 1], [1, 2], [2, 0], [1, 0]])],
  ["a long chain", graphOf(9, pairs(8, (i) => [i, i + 1]))],
  ["all calling all", graphOf(6, pairs(36, (i) => [i % 6, Math.floor(i / 6)]))],
  ["100 with cycles", graphOf(100, [...pairs(95, (i) => [i >> 2, i + 1]), ...pairs(20, (i) => [3 * i + 30, i])])],
])("the boxes of %s lie within the map and apart", (_, graph) => {
  const { boxes, box, lines, width, height } = layOut(graph);
  expect([boxes.length, lines.length]).toEqual([graph.services.length, graph.calls.length]);
  const inside = boxes.filter(({ x, y }) => x >= box.width / 2 && x <= width - box.width / 2 && y >= box.height / 2 && y <= height - box.height / 2);
  expect(inside).toEqual(boxes);
  expect(boxes.filter((a) => boxes.some((b) => a !== b && Math.abs(a.x - b.x) < box.width && Math.abs(a.y - b.y) < box.height))).toEqual([]);
  expect(lines.filter(({ path, label }) => /NaN|undefined/.test(`${path} ${label.x} ${label.y}`))).toEqual([]);
});

test("the map does not move when traffic changes the order", () => {
  const graph = graphOf(8, pairs(12, (i) => [i % 5, (3 * i + 1) % 8]));
  expect(layOut({ services: graph.services.toReversed(), calls: graph.calls.toReversed() }).boxes).toEqual(layOut(graph).boxes);
});

test("a neighbourhood has a service's own calls, and trimming keeps what fails", () => {
  const graph = graphOf(4, [[0, 1], [1, 2], [0, 2], [2, 3]]);
  const outline = ({ services, calls }: Graph): string[] => [...services.map(({ id }) => id), ...calls.map(({ from, to }) => from.id + to.id)];
  expect(outline(neighbourhood(graph, graph.services[1]!))).toEqual(["s0", "s1", "s2", "s0s1", "s1s2"]);
  graph.services[2]!.errors = graph.calls[2]!.errors = 0.1;
  expect(outline(trimmed(graph, 3, 1))).toEqual(["s2", "s0", "s1", "s0s2"]);
});

test("an arrow key prefers what lies straight ahead", () => {
  const points = [{ x: 0, y: 0 }, { x: 10, y: 30 }, { x: 40, y: 0 }];
  expect([{ x: 1, y: 0 }, { x: 0, y: 1 }, { x: -1, y: 0 }].map((direction) => nearestToward(points, { x: 0, y: 0 }, direction))).toEqual([points[2], points[1], undefined]);
});
