import type { Histogram } from "../api/types";
import { clamp } from "./grid";

/** Values from low, and below high. An end that is left out is open. */
export interface Band {
  low?: number;
  high?: number;
}

/** The vertical scale of a heatmap. On a log scale, the histogram is of the values' logarithms. */
export class Bins {
  readonly count: number;
  readonly range: [number, number];
  private readonly step: number;

  constructor(
    { counts, min_value, max_value, step_size }: Histogram,
    private readonly log: boolean,
  ) {
    [this.count, this.range, this.step] = [counts.length, [min_value, max_value], step_size];
  }

  /** The value at a place on the scale. */
  valueAt(place: number): number {
    return this.log ? 10 ** place : place;
  }

  /** The value at a bin's lower edge. On a log scale it is rounded to a few digits, which moves it by less than a twentieth of a bin. */
  edge(bin: number, round = Math.round): number {
    const value = this.valueAt(this.range[0] + bin * this.step);
    if (!this.log) return value;
    const digits = clamp(Math.ceil(2 - Math.log10(this.step)), 3, 15);
    const unit = 10 ** (Math.floor(Math.log10(value)) - digits + 1);
    return Number((round(Number((value / unit).toPrecision(15))) * unit).toPrecision(digits));
  }

  /** All values of the bins from one to another, in either order. It is open above the top bin. */
  band(bin: number, other = bin): Band {
    const above = Math.max(bin, other) + 1;
    return { low: this.edge(Math.min(bin, other), Math.floor), high: above < this.count ? this.edge(above, Math.ceil) : undefined };
  }

  /** How far up a value is, from 0 to 1. */
  up(value: number): number {
    const [bottom, top] = this.range;
    return clamp(((this.log ? Math.log10(Math.max(value, 0)) : value) - bottom) / (top - bottom), 0, 1);
  }

  /** Round values for a log scale, as places on it: the closest spacing that gives at most eight. */
  ticks(): number[] | undefined {
    if (!this.log) return undefined;
    const [bottom, top] = this.range;
    const decades = Array.from({ length: Math.floor(top) - Math.floor(bottom) + 1 }, (_, i) => Math.floor(bottom) + i);
    const within = (factors: number[]): number[] => decades.flatMap((decade) => factors.map((factor) => decade + Math.log10(factor))).filter((place) => place >= bottom && place <= top);
    const ticks = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3]].map(within).find(({ length }) => length <= 8) ?? within([1]);
    return ticks.length < 2 ? this.range : ticks.filter((_, i) => i % Math.ceil(ticks.length / 8) === 0);
  }
}
