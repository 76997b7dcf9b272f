import type { ReactNode } from "react";
import { ALL_DATASETS } from "../api/client";
import { useDatasets } from "../api/schema";
import type { Spec } from "../api/types";
import { formatPeriod } from "../lib/format";
import { lengthOf } from "../lib/timeRange";
import { suitsRange } from "./request";
import type { View } from "./view";

const STEPS = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 21_600, 86_400];
const OFFSETS = [3600, 86_400, 604_800, 2_419_200];

const ascending = (numbers: (number | undefined)[]): number[] => [...new Set(numbers.flatMap((n) => n || []))].sort((a, b) => a - b);

/** The dataset, the size of buckets, and the period to compare with. */
export function Options({ view, go }: { view: View; go: (changes: Partial<View>) => void }): ReactNode {
  const { dataset, spec, range } = view;
  const { granularity, compare_time_offset_seconds: offset } = spec;
  const names = (useDatasets().data ?? []).map(({ name }) => name);
  const steps = ascending([...STEPS, granularity]).filter((step) => suitsRange(step, range));
  const set = (field: keyof Spec, seconds: string): void => go({ spec: { ...spec, [field]: Number(seconds) || undefined } });
  return (
    <>
      <select aria-label="Dataset" value={dataset} onChange={({ target }) => go({ dataset: target.value })}>
        {[...new Set([ALL_DATASETS, ...names, dataset])].map((name) => (
          <option key={name} value={name}>
            {name === ALL_DATASETS ? "All datasets" : name}
          </option>
        ))}
      </select>
      <select aria-label="Granularity" value={steps.find((step) => step === granularity) ?? 0} onChange={({ target }) => set("granularity", target.value)}>
        <option value={0}>Automatic buckets</option>
        {steps.map((step) => (
          <option key={step} value={step}>
            Buckets of {formatPeriod(step)}
          </option>
        ))}
      </select>
      <select aria-label="Compare" value={offset ?? 0} onChange={({ target }) => set("compare_time_offset_seconds", target.value)}>
        <option value={0}>No comparison</option>
        {ascending([lengthOf(range), ...OFFSETS, offset]).map((seconds) => (
          <option key={seconds} value={seconds}>
            {seconds === lengthOf(range) ? "With the period before" : `With ${formatPeriod(seconds)} earlier`}
          </option>
        ))}
      </select>
    </>
  );
}
