// The text of the builder's chips. Parsing what was formatted gives a clause of the same meaning.
import type { Calculation, Combination, Condition, Filter, Having, NamedExpression, Order, Spec, Value } from "../api/types";
import { formatPeriod, isDuration, parseDuration } from "../lib/format";

const ORDERING = [">", ">=", "<", "<="];
export const LIST_OPS = ["in", "not-in"];
export const BARE_OPS = ["exists", "does-not-exist"];
const TEXT_OPS = ["contains", "does-not-contain", "starts-with", "does-not-start-with", "ends-with", "does-not-end-with", "matches", "does-not-match"];
export const FILTER_OPS = ["=", "!=", ...ORDERING, ...BARE_OPS, ...LIST_OPS, ...TEXT_OPS, "has", "does-not-have"];

export const QUOTED = /"(?:[^"\\]|\\.)*"/;
export const BARE_NAME = /[^\s=!<>(),"]+/;
const SYMBOL = /[!<>]=|[=<>]/;
/** Operators as other languages spell them. */
const SYNONYMS: Record<string, string> = { "===": "=", "==": "=", "!==": "!=", "<>": "!=", "=~": "matches", "!~": "does-not-match" };
const DECIMAL = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
/** Characters that would be lost or unseen in a line of text. */
const UNSEEN = /\p{C}|[^\S ]/u;

class Reader {
  private at = 0;

  constructor(private readonly text: string) {}

  /** Skips spaces, then takes what the pattern matches there, if it does. */
  take(pattern: RegExp): string | undefined {
    const sticky = new RegExp(`\\s*(${pattern.source})`, `y${pattern.flags}`);
    sticky.lastIndex = this.at;
    const found = sticky.exec(this.text)?.[1];
    if (found !== undefined) this.at = sticky.lastIndex;
    return found;
  }

  need(pattern: RegExp, what: string): string {
    return this.take(pattern) ?? this.fail(what);
  }

  fail(what: string): never {
    const rest = this.text.slice(this.at).trim();
    throw new SyntaxError(`Expected ${what}${rest ? ` at “${rest.slice(0, 30)}”` : " at the end"}.`);
  }

  quoted(): string | undefined {
    const text = this.take(QUOTED);
    try {
      return text && (JSON.parse(text) as string);
    } catch {
      throw new SyntaxError(`${text} has an unknown escape. Within quotes, write \\ as \\\\.`);
    }
  }

  name(what = "a column"): string {
    return this.quoted() ?? this.need(BARE_NAME, what);
  }
}

function whole<T>(text: string, read: (reader: Reader) => T): T {
  const reader = new Reader(text);
  const clause = read(reader);
  reader.need(/$/, "nothing more");
  return clause;
}

export const formatName = (name: string): string => (BARE_NAME.exec(name)?.[0] === name && !UNSEEN.test(name) ? name : JSON.stringify(name));
export const parseName = (text: string): string => (text.trim().startsWith('"') ? whole(text, (reader) => reader.name()) : text.trim());

function numberOf(text: string, column: string): number | undefined {
  const n = DECIMAL.test(text) ? Number(text) : isDuration(column) ? parseDuration(text) : undefined;
  return Number.isFinite(n) ? n : undefined;
}

/**
 * What a value without quotes means. The server compares a string with a number that it spells, so text is the safe form:
 * it keeps all the digits of a large integer, and keeps the version 1.1 from matching "1.10".
 */
function bareValue(text: string, { column, op }: Condition): Value {
  if (TEXT_OPS.includes(op)) return text;
  if (text === "true" || text === "false") return text === "true";
  const n = numberOf(text, column);
  if (n === undefined || (/^-?\d+$/.test(text) && !Number.isSafeInteger(n))) return text;
  if (ORDERING.includes(op) || !DECIMAL.test(text)) return n;
  return String(n) === text && (Number.isInteger(n) || text.includes("e")) ? n : text;
}

/** Why a value without quotes was likely not meant as text, if it was not. As text it would keep all rows, or none. */
function doubtAbout(text: string, { column, op }: Condition): string | undefined {
  if (text.startsWith("'")) return "Put text in double quotes.";
  if (/\s(&&|\|\|)(\s|$)/.test(text)) return "Join conditions with AND or OR, or put the value in quotes.";
  if (TEXT_OPS.includes(op)) return undefined;
  if (/^null$/i.test(text)) return "Ask for null with exists or does-not-exist. For the text, put it in quotes.";
  if (ORDERING.includes(op) && numberOf(text, column) === undefined) return `“${text}” is not a number. To compare text, put it in quotes.`;
  if (/^[<>] ?\d/.test(text)) return "Write >= or <=, or put the value in quotes.";
  return LIST_OPS.includes(op) && text.startsWith("[") ? "Put a value that starts with [ in quotes." : undefined;
}

export function formatLiteral(value: Value, condition: Condition): string {
  if (typeof value !== "string") return String(value);
  const plain = /^(?!\s)[^"(),]+(?<!\s)$/.test(value) && !/(^|\s)(AND|OR|as)(\s|$)/i.test(value) && !UNSEEN.test(value);
  return plain && !doubtAbout(value, condition) && bareValue(value, condition) === value ? value : JSON.stringify(value);
}

/** Where a value without quotes ends, besides at AND, OR and the end of the text. */
type Stops = string[];

function readValue(reader: Reader, condition: Condition, stops: Stops): Value {
  const ends = ["\\s(?:AND|OR)(?:\\s|$)", "$", ...stops].join("|");
  const quoted = reader.quoted();
  if (quoted !== undefined) return quoted;
  const text = reader.need(new RegExp(`(?!${ends}|(?:AND|OR)\\s)[^\\s"].*?(?=${ends})`, "i"), "a value").trim();
  const doubt = doubtAbout(text, condition);
  if (doubt) throw new SyntaxError(doubt);
  return bareValue(text, condition);
}

function readCondition(reader: Reader, stops: Stops): Condition {
  const column = reader.name();
  const synonym = SYNONYMS[reader.take(new RegExp(Object.keys(SYNONYMS).join("|"))) ?? ""];
  const op = synonym ?? reader.need(new RegExp(`${SYMBOL.source}|(?:${FILTER_OPS.join("|")})(?![\\w-])`, "i"), "an operator, such as =, > or exists").toLowerCase();
  const condition = { column, op };
  if (BARE_OPS.includes(op)) return condition;
  if (!LIST_OPS.includes(op)) return { column, op, value: readValue(reader, condition, stops) };
  const closer = reader.take(/\(/) ? ")" : reader.take(/\[/) && "]";
  const value: Value[] = [];
  do value.push(readValue(reader, condition, [...stops, ",", ...(closer ? [`\\${closer}`] : [])]));
  while (reader.take(/,/));
  if (closer) reader.need(new RegExp(`\\${closer}`), `“${closer}”`);
  return { column, op, value };
}

function readJoined(reader: Reader, by: Combination, read: () => Filter): Filter {
  const first = read();
  const filters = [first];
  while (reader.take(new RegExp(`${by}\\b`, "i"))) filters.push(read());
  return filters.length > 1 ? { filter_combination: by, filters } : first;
}

function readFilter(reader: Reader, stops: Stops): Filter {
  const readPart = (): Filter => {
    if (!reader.take(/\(/)) return readCondition(reader, stops);
    const inner = readFilter(reader, [...stops, "\\)"]);
    reader.need(/\)/, "“)”");
    return inner;
  };
  return readJoined(reader, "OR", () => readJoined(reader, "AND", readPart));
}

export const parseFilter = (text: string): Filter => whole(text, (reader) => readFilter(reader, []));

export function formatFilter(filter: Filter): string {
  if ("filters" in filter) {
    return filter.filters.map((part) => ("filters" in part ? `(${formatFilter(part)})` : formatFilter(part))).join(` ${filter.filter_combination ?? "AND"} `);
  }
  const { column, op, value } = filter;
  const values = [value ?? []].flat().map((item) => formatLiteral(item, filter));
  return [formatName(column), op, values.join(", ")].join(" ").trimEnd();
}

export const COLUMNLESS_OPS = ["COUNT", "CONCURRENCY"];
export const COLUMN_OPS = ["HEATMAP", "P50", "P90", "P95", "P99", "P99.9", "AVG", "MAX", "MIN", "SUM", "COUNT_DISTINCT", "RATE_SUM", "RATE_AVG", "RATE_MAX"];

/** A calculation's key in a reply. */
export const labelOf = ({ op, column, name }: Calculation): string => name ?? (column ? `${op}(${column})` : op);

function formatUnnamed({ op, column, filters, filter_combination }: Calculation): string {
  const call = column ? `${op}(${formatName(column)})` : op;
  return filters?.length ? `${call} where ${formatFilter({ filters, filter_combination })}` : call;
}

export function formatCalculation(calculation: Calculation): string {
  const text = formatUnnamed(calculation);
  return calculation.name && calculation.name !== text ? `${text} as ${formatName(calculation.name)}` : text;
}

/** Reads OP, OP(column), and after either `where FILTER` and `as NAME`. */
export function parseCalculation(text: string): Calculation {
  return whole(text, (reader) => {
    const ops = new RegExp(`(?:P\\d+(?:\\.\\d+)?|${[...COLUMNLESS_OPS, ...COLUMN_OPS].join("|")})\\b`, "i");
    const calculation: Calculation = { op: reader.need(ops, "a calculation, such as COUNT or P99(duration_ms)").toUpperCase() };
    if (reader.take(/\(/) && !reader.take(/\)/)) {
      calculation.column = reader.name();
      reader.need(/\)|$/, "“)”");
    }
    if (!calculation.column && !COLUMNLESS_OPS.includes(calculation.op)) throw new SyntaxError(`${calculation.op} needs a column, as in ${calculation.op}(duration_ms).`);
    if (reader.take(/where\b/i)) {
      const filter = readFilter(reader, ["\\sas\\s"]);
      Object.assign(calculation, "filters" in filter ? filter : { filters: [filter] });
      calculation.name = formatUnnamed(calculation); // the server wants a name with filters
    }
    if (reader.take(/as\b/i)) calculation.name = reader.name("a name");
    return calculation;
  });
}

export const formatExpression = ({ name, expression }: NamedExpression): string => `${/[="$]|^ | $/.test(name) || UNSEEN.test(name) ? JSON.stringify(name) : name} = ${expression}`;

export function parseExpression(text: string): NamedExpression {
  return whole(text, (reader) => {
    const name = reader.quoted() ?? reader.need(/[^\s="$][^="$]*/, "a name, then = and an expression").trim();
    reader.need(/=/, "= and an expression");
    return { name, expression: reader.need(/\S.*/s, "an expression").trim() };
  });
}

/** What an order or a having can name, by its label. */
export function targetsOf(spec: Spec, { breakdowns }: { breakdowns: boolean }): Map<string, Pick<Order, "op" | "column">> {
  const calculations = calculationsOf(spec).filter(({ op }) => op !== "HEATMAP");
  const names = [...(spec.formulas ?? []).map(({ name }) => name), ...((breakdowns && spec.breakdowns) || [])];
  return new Map<string, Pick<Order, "op" | "column">>([
    ...calculations.map((c) => [labelOf(c), c.name ? { column: c.name } : { op: c.op, column: c.column }] as const),
    ...names.map((name) => [name, { column: name }] as const),
  ]);
}

export const calculationsOf = (spec: Spec): Calculation[] => (spec.calculations?.length ? spec.calculations : [{ op: "COUNT" }]);

export const orderLabel = ({ op, column }: Order): string => (op ? labelOf({ op, column }) : (column ?? ""));
export const havingLabel = ({ calculate_op, column }: Having): string => orderLabel({ op: calculate_op, column });

function findTarget(label: string, targets: ReturnType<typeof targetsOf>): Pick<Order, "op" | "column"> {
  const target = targets.get(label) ?? [...targets].find(([known]) => known.toLowerCase() === label.toLowerCase())?.[1];
  if (!target) throw new SyntaxError(`“${label}” is not in this query. Choose from: ${[...targets.keys()].join(", ") || "nothing yet"}.`);
  return target;
}

export const formatOrder = (order: Order): string => `${orderLabel(order)} ${order.order === "descending" ? "desc" : "asc"}`;

export function parseOrder(text: string, spec: Spec): Order {
  const [, label = "", direction = "desc"] = /^(.*?)(?:\s+(asc|desc)(?:ending)?)?$/is.exec(text.trim()) ?? [];
  return { ...findTarget(label, targetsOf(spec, { breakdowns: true })), order: direction.toLowerCase() === "asc" ? "ascending" : "descending" };
}

export const formatHaving = (having: Having): string => `${havingLabel(having)} ${having.op} ${having.value}`;

export function parseHaving(text: string, spec: Spec): Having {
  const [, label = "", op, number = ""] = new RegExp(`^(.*?)\\s*(${SYMBOL.source})\\s*([^=<>]+)$`, "s").exec(text.trim()) ?? [];
  if (!op) throw new SyntaxError("Expected a calculation, a comparison and a number, as in COUNT > 100.");
  const target = findTarget(label, targetsOf(spec, { breakdowns: false }));
  const value = numberOf(number, target.column ?? "");
  if (value === undefined) throw new SyntaxError(`“${number}” is not a number.`);
  return { calculate_op: target.op, column: target.column, op, value };
}

/** The clauses of a query, each with the word that introduces it. */
export function clausesOf(spec: Spec): [word: string, text: string][] {
  const clauses: [string, string[] | undefined][] = [
    ["", spec.formulas?.map(formatExpression)],
    [spec.formulas?.length ? "from" : "", calculationsOf(spec).map(formatCalculation)],
    ["where", spec.filters?.length ? [formatFilter({ filters: spec.filters, filter_combination: spec.filter_combination })] : []],
    ["by", spec.breakdowns],
    ["having", spec.havings?.map(formatHaving)],
    ["ordered by", spec.orders?.map(formatOrder)],
    ["with", spec.calculated_fields?.map(formatExpression)],
    ["against", spec.compare_time_offset_seconds ? [`${formatPeriod(spec.compare_time_offset_seconds)} earlier`] : []],
  ];
  return clauses.flatMap(([word, texts]) => (texts?.length ? [[word, texts.join(", ")]] : []));
}

export const describeSpec = (spec: Spec): string => clausesOf(spec).flat().filter(Boolean).join(" ");
