// OTLP's JSON as /api/v3/traces sends it. Whatever is zero or empty is left out, and 64-bit integers are strings.

export interface AnyValue {
  stringValue?: string;
  boolValue?: boolean;
  intValue?: string;
  /** A string for NaN and the infinities. */
  doubleValue?: number | string;
  bytesValue?: string;
  arrayValue?: { values?: AnyValue[] };
  kvlistValue?: { values?: KeyValue[] };
}

export interface KeyValue {
  key?: string;
  value?: AnyValue;
}

export interface Attributed {
  attributes?: KeyValue[];
  droppedAttributesCount?: number;
}

export interface OtlpEvent extends Attributed {
  timeUnixNano?: string;
  name?: string;
}

export interface OtlpLink extends Attributed {
  traceId?: string;
  spanId?: string;
  traceState?: string;
  flags?: number;
}

export interface OtlpSpan extends OtlpLink {
  parentSpanId?: string;
  name?: string;
  kind?: number;
  startTimeUnixNano?: string;
  endTimeUnixNano?: string;
  events?: OtlpEvent[];
  droppedEventsCount?: number;
  links?: OtlpLink[];
  droppedLinksCount?: number;
  status?: { code?: number; message?: string };
}

export interface ScopeSpans {
  scope?: Attributed & { name?: string; version?: string };
  schemaUrl?: string;
  spans?: OtlpSpan[];
}

export interface EntityRef {
  schemaUrl?: string;
  type?: string;
  idKeys?: string[];
  descriptionKeys?: string[];
}

export interface ResourceSpans {
  resource?: Attributed & { entityRefs?: EntityRef[] };
  schemaUrl?: string;
  scopeSpans?: ScopeSpans[];
}

export const spanKinds = ["unspecified", "internal", "server", "client", "producer", "consumer"];
export const consumerKind = 5;
export const statusCodes = ["unset", "ok", "error"];
export const errorStatus = 2;

export function attributeOf(owner: Attributed | undefined, key: string): AnyValue | undefined {
  return owner?.attributes?.find((attribute) => attribute.key === key)?.value;
}

export type ValueType = "string" | "bool" | "int" | "float" | "bytes" | "array" | "map" | "empty";

export function typeOf(value: AnyValue): ValueType {
  if (value.stringValue !== undefined) return "string";
  if (value.intValue !== undefined) return "int";
  if (value.boolValue !== undefined) return "bool";
  if (value.doubleValue !== undefined) return "float";
  if (value.bytesValue !== undefined) return "bytes";
  if (value.arrayValue) return "array";
  return value.kvlistValue ? "map" : "empty";
}

/** A value as its column spells it (docs/events.md), so that a filter on this text finds it. */
export function textOf(value: AnyValue): string {
  if (value.arrayValue ?? value.kvlistValue) return jsonOf(value);
  if (value.doubleValue !== undefined) return floatText(Number(value.doubleValue));
  return value.stringValue ?? value.intValue ?? value.bytesValue ?? value.boolValue?.toString() ?? "";
}

function floatText(float: number): string {
  if (Math.abs(float) === Infinity) return float > 0 ? "+Inf" : "-Inf";
  return Object.is(float, -0) ? "-0" : String(float);
}

/** Recursion is safe here: the store keeps 100 levels of a value. */
function jsonOf(value: AnyValue): string {
  switch (typeOf(value)) {
    case "array":
      return `[${(value.arrayValue?.values ?? []).map(jsonOf).join(",")}]`;
    case "map": {
      const entries = new Map(value.kvlistValue?.values?.map((entry) => [entry.key ?? "", jsonOf(entry.value ?? {})]));
      return `{${[...entries.keys()].sort().map((key) => `${quote(key)}:${entries.get(key) ?? ""}`).join(",")}}`;
    }
    case "empty":
      return "null";
    case "string":
    case "bytes":
      return quote(textOf(value));
    default:
      return typeof value.doubleValue === "string" ? quote(textOf(value)) : textOf(value);
  }
}

/** Go also escapes the line and paragraph separators. */
function quote(text: string): string {
  return JSON.stringify(text).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
}
