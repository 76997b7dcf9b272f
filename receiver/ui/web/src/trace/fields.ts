import {
  attributeOf, errorStatus, spanKinds, statusCodes, textOf, typeOf,
  type AnyValue, type Attributed, type OtlpEvent, type OtlpLink, type ValueType,
} from "./otlp";
import { nanosOf, type Span } from "./tree";

export type Scalar = string | number | boolean;

export interface Field {
  name: string;
  text: string;
  /** A row of /1/rows does not tell integers from floats. */
  type: ValueType | "number";
  /** Says what a code means. */
  meaning?: string;
  /** The column that holds it and its value there, unless no column does. */
  stored?: { column: string; value: Scalar };
}

export interface SpanFields {
  builtIn: Field[];
  own: Field[];
  scope: Field[];
  resource: Field[];
}

/** How many levels of a map become columns of their own. */
const maxMapDepth = 5;
const rateKeys = ["sampleRate", "SampleRate"];

/** Names the columns of one row as the store does: see "One name from several sources" in docs/events.md. */
class Row {
  private readonly taken = new Set(["meta.signal_type"]);

  /** A built-in with nothing to say is absent, and claims no name. */
  builtIn(name: string, value: Scalar | undefined, type?: ValueType, meaning?: string): Field[] {
    if (value === undefined) return [];
    this.taken.add(name);
    return [{ ...fieldOfColumn(name, value), ...(type && { type }), ...(meaning && { meaning }) }];
  }

  reserve(...names: string[]): void {
    for (const name of names) this.taken.add(name);
  }

  /** The attribute named consumed gives the sample rate, and has no column. */
  attributes(owner: Attributed | undefined, prefix: string, consumed?: string): Field[] {
    const values = (owner?.attributes ?? []).flatMap(({ key = "", value = {} }) => flatten(key, value, 0));
    const fields = values.map(([name, value]): Field => ({ name, text: textOf(value), type: typeOf(value) }));
    const displaced = new Set(fields.filter(({ name }) => this.taken.has(name)));
    const stored = fields.filter(({ name, type, text }) => name && name !== consumed && type !== "empty" && !(type === "map" && text === "{}"));
    for (const { name } of stored) this.taken.add(name);
    for (const field of stored) {
      let column = field.name;
      while (displaced.has(field) && this.taken.has(column)) column = prefix + column;
      this.taken.add(column);
      field.stored = { column, value: scalarOf(field) };
    }
    fields.sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
    return [...fields, ...unstored("dropped attributes", owner?.droppedAttributesCount)];
  }
}

function flatten(name: string, value: AnyValue, depth: number): [string, AnyValue][] {
  const entries = value.kvlistValue?.values;
  if (entries?.length && depth < maxMapDepth) {
    return entries.flatMap((entry) => flatten(`${name}.${entry.key ?? ""}`, entry.value ?? {}, depth + 1));
  }
  return [[name, value]];
}

/** An integer that a float would round stays text, which filters compare exactly. */
function scalarOf({ type, text }: Field): Scalar {
  if (type === "bool") return text === "true";
  const number = Number(text);
  return (type === "int" && Number.isSafeInteger(number)) || (type === "float" && Number.isFinite(number)) ? number : text;
}

export function fieldOfColumn(column: string, value: Scalar): Field {
  const type = typeof value === "string" ? "string" : typeof value === "boolean" ? "bool" : "number";
  return { name: column, text: String(value), type, stored: { column, value } };
}

function unstored(name: string, value: Scalar | undefined, type?: ValueType): Field[] {
  return value ? [{ name, text: String(value), type: type ?? (typeof value === "number" ? "int" : "string") }] : [];
}

/** RFC 3339 with all nine decimals. */
export function exactTime(nanos: bigint): string {
  const billion = 1_000_000_000n;
  return `${new Date(Number(nanos / billion) * 1000).toISOString().slice(0, -5)}.${String(nanos % billion).padStart(9, "0")}Z`;
}

function timeField(name: string, stamp: string | undefined): Field {
  return { name, text: stamp ? exactTime(nanosOf(stamp)) : "", type: stamp ? "string" : "empty" };
}

function scopeBuiltIns(row: Row, { source }: Span): { scope: Field[]; resource: Field[] } {
  const { scope, schemaUrl } = source.scope;
  return {
    scope: [...row.builtIn("library.name", scope?.name), ...row.builtIn("library.version", scope?.version), ...row.builtIn("scope.schema_url", schemaUrl)],
    resource: row.builtIn("resource.schema_url", source.resource.schemaUrl),
  };
}

export function fieldsOfSpan(span: Span): SpanFields {
  const { otlp } = span;
  const { scope } = span.source.scope;
  const { resource } = span.source.resource;
  const row = new Row();
  const code = otlp.status?.code ?? 0;
  const nanos = nanosOf(otlp.endTimeUnixNano) - nanosOf(otlp.startTimeUnixNano);
  // A span from the Events API has no column for an unset status or kind, so these are shown without one.
  row.reserve("status_code", "span.kind", "span.num_events", "span.num_links");
  const builtIn = [
    ...row.builtIn("name", span.name),
    ...row.builtIn("duration_ms", Math.max(Number(nanos), 0) / 1e6, "float"),
    ...(otlp.kind ? row.builtIn("span.kind", spanKinds[otlp.kind] ?? "unspecified") : unstored("span.kind", "unspecified")),
    ...(code ? row.builtIn("status_code", code, "int", statusCodes[code]) : unstored("status", "unset")),
    ...row.builtIn("status_message", otlp.status?.message),
    ...row.builtIn("error", code === errorStatus || undefined),
    ...row.builtIn("trace.trace_id", otlp.traceId),
    ...row.builtIn("trace.span_id", otlp.spanId),
    ...row.builtIn("trace.parent_id", otlp.parentSpanId),
    ...row.builtIn("trace.trace_state", otlp.traceState),
    timeField("start", otlp.startTimeUnixNano),
    timeField("end", otlp.endTimeUnixNano),
    ...unstored("flags", otlp.flags),
    ...unstored("dropped events", otlp.droppedEventsCount),
    ...unstored("dropped links", otlp.droppedLinksCount),
  ];
  const shared = scopeBuiltIns(row, span);
  const rateOwner = [otlp, scope, resource].find((owner) => rateKeys.some((key) => attributeOf(owner, key)));
  const consumed = (owner: Attributed | undefined): string | undefined =>
    owner === rateOwner ? rateKeys.find((key) => attributeOf(owner, key)) : undefined;
  const fields = {
    builtIn,
    own: row.attributes(otlp, "attribute.", consumed(otlp)),
    scope: [...shared.scope, ...row.attributes(scope, "scope.", consumed(scope))],
    resource: [
      ...row.attributes(resource, "resource.", consumed(resource)),
      ...shared.resource,
      ...(resource?.entityRefs ?? []).flatMap((entity) => unstored("entity", JSON.stringify(entity), "map")),
    ],
  };
  // The resource of a span from an older Honeycomb client is made from its service_name.
  const legacy = fields.own.find(({ name, text }) => name === "service_name" && text === span.source.service)?.stored;
  if (legacy && fields.resource.length === 1) fields.resource = fields.resource.map((field) => ({ ...field, stored: legacy }));
  return fields;
}

/** The row of an event or link, which repeats some of its span's columns. */
function annotationRow(span: Span): Row {
  const row = new Row();
  row.reserve("trace.trace_id", "trace.parent_id", "parent_name", "meta.annotation_type");
  if (span.otlp.status?.code === errorStatus) row.reserve("error");
  scopeBuiltIns(row, span);
  return row;
}

export function fieldsOfEvent(span: Span, event: OtlpEvent): Field[] {
  const row = annotationRow(span);
  row.reserve("meta.time_since_span_start_ms");
  return [...row.builtIn("name", event.name ?? ""), timeField("time", event.timeUnixNano), ...row.attributes(event, "attribute.")];
}

export function fieldsOfLink(span: Span, link: OtlpLink): Field[] {
  const row = annotationRow(span);
  return [
    ...row.builtIn("trace.link.trace_id", link.traceId),
    ...row.builtIn("trace.link.span_id", link.spanId),
    ...unstored("trace state", link.traceState),
    ...unstored("flags", link.flags),
    ...row.attributes(link, "attribute."),
  ];
}
