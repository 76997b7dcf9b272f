import { formatDuration, plural } from "../lib/format";
import type { Flaw, Span } from "./tree";

export const formatNanos = (nanos: number): string => formatDuration(nanos / 1e6);

export const formatOffset = (nanos: number): string => (nanos < 0 ? `−${formatNanos(-nanos)}` : `+${formatNanos(nanos)}`);

export const nameOf = (span: Span): string => (span.name.trim() ? span.name : "(no name)");

interface FlawWording {
  /** Follows a number of spans. */
  summary: string;
  explain: (span: Span) => string;
  /** Sound traces have it too, so it gets no mark in the waterfall. */
  common?: boolean;
}

export const flawWordings: Record<Flaw, FlawWording> = {
  orphan: {
    summary: "with a missing parent",
    explain: ({ otlp }) => `Its parent ${otlp.parentSpanId ?? ""} is not in the trace: it is still running, or was sampled out or lost. The span is drawn as a root.`,
  },
  cycle: { summary: "starting a cycle", explain: () => "It is its own ancestor. The cycle is cut here, at its earliest span." },
  duplicate: {
    summary: "with a shared id",
    explain: () => "Another span has the same id. A child is drawn below the last of them that started before it, and one of its own service first.",
  },
  extraRoot: { summary: "as a further root", explain: () => "It has no parent, and the trace has an earlier root." },
  noStart: { summary: "without a start time", explain: () => "It has no start time. It is drawn at its parent's start, and left out of self times and the critical path." },
  invalidDuration: { summary: "with an invalid duration", explain: () => "It has no end, or ends before it starts. It is drawn with no duration." },
  early: {
    summary: "starting before the parent",
    explain: ({ start, parent }) => `It starts ${formatNanos((parent?.start ?? 0) - start)} before its parent. The hosts' clocks may differ; times are drawn as they were sent.`,
    common: true,
  },
  late: {
    summary: "outlasting the parent",
    explain: ({ end, parent }) => `It ends ${formatNanos(end - (parent?.end ?? 0))} after its parent: the work is asynchronous, or the hosts' clocks differ.`,
    common: true,
  },
  zeroDuration: { summary: "of zero duration", explain: () => "It starts and ends at the same instant.", common: true },
};

export const summarizeFlaw = (flaw: Flaw, count: number): string => `${plural(count, "span")} ${flawWordings[flaw].summary}`;
