// What each box of the builder offers for the text that has been typed in it.
import type { Spec, Value } from "../api/types";
import type { Suggestion } from "../components/TokenBox";
import { formatCompact, formatValue } from "../lib/format";
import { BARE_NAME, BARE_OPS, calculationsOf, COLUMN_OPS, COLUMNLESS_OPS, FILTER_OPS, formatLiteral, formatName, labelOf, LIST_OPS, QUOTED, targetsOf } from "./syntax";

export interface Column {
  name: string;
  type: string;
}

const MOST = 50;
export const RELATION = /^(root|parent|child|any[23]?|none)\./;
/** They come first until something is typed. */
const FAVOURITES = ["duration_ms", "service.name", "name", "error", "http.route", "span.kind", "is_root"];

/** The name by which a query reaches a stored column, which may look like a relational field. */
export const queryName = (stored: string): string => (/^(self\.)*((root|parent|child|any[23]?|none)\.|is_root$)/.test(stored) ? `self.${stored}` : stored);

/** The items that have every typed word: the exact one first, then those that begin with the text. */
function matching<T>(items: T[], typed: string, nameOf: (item: T) => string): T[] {
  const wanted = typed.replace(/^"|"$/g, "").trim().toLowerCase();
  const rank = (item: T): number => {
    const name = nameOf(item).toLowerCase();
    return name === wanted ? 0 : name.startsWith(wanted) ? 1 : 2;
  };
  const found = items.filter((item) => wanted.split(/\s+/).every((word) => nameOf(item).toLowerCase().includes(word)));
  return found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST);
}

function matchingColumns(columns: Column[], typed: string, { relations = false } = {}): Column[] {
  const prefix = (relations && RELATION.exec(typed)?.[0]) || "";
  const ordered = [...FAVOURITES.flatMap((name) => columns.filter((column) => column.name === name)), ...columns.filter(({ name }) => !FAVOURITES.includes(name))];
  return matching(ordered, typed.slice(prefix.length), ({ name }) => name).map(({ name, type }) => ({ name: prefix + name, type }));
}

const asTyped = (text: string): Suggestion => ({ label: text, hint: "as typed", text, complete: true });

export function suggestBreakdowns(text: string, columns: Column[]): Suggestion[] {
  return matchingColumns(columns, text, { relations: true }).map(({ name, type }) => ({ label: name, hint: type, text: formatName(name), complete: true }));
}

/** The last condition of a filter, as far as it has been typed. `before` is all the text before `typed`. */
export type FilterPlace = { before: string; typed: string } & ({ at: "column" | "op" } | { at: "value"; column: string; op: string });

export function placeInFilter(text: string): FilterPlace {
  const masked = text.replace(new RegExp(QUOTED, "g"), (quoted) => `"${"_".repeat(quoted.length - 2)}"`);
  const start = /^(?:.*\s(?:AND|OR)\s)?[\s(]*/is.exec(masked)?.[0].length ?? 0;
  const from = (at: number): { before: string; typed: string } => ({ before: text.slice(0, at), typed: text.slice(at) });
  const [named, name] = new RegExp(`^(${QUOTED.source}|${BARE_NAME.source})(?:\\s+|(?=[=!<>]))`).exec(text.slice(start)) ?? [];
  if (!named || !name) return { at: "column", ...from(start) };
  const [spaced = "", symbol, word] = /^(?:([!<>=]=|=|[<>](?!$))\s*|([a-z-]+)\s+)/.exec(masked.slice(start + named.length)) ?? [];
  const op = symbol ?? word;
  if (!op) return { at: "op", ...from(start + named.length) };
  const valueStart = start + named.length + spaced.length;
  const listed = (LIST_OPS.includes(op) && /^(?:.*,|\()?\s*/s.exec(masked.slice(valueStart))?.[0]) || "";
  return { at: "value", column: name.replace(/^"|"$/g, "").replace(/\\(["\\])/g, "$1"), op, ...from(valueStart + listed.length) };
}

export interface CountedValue {
  value: Value;
  count: number;
}

export function suggestFilters(text: string, columns: Column[], values: CountedValue[]): Suggestion[] {
  const place = placeInFilter(text);
  const { before, typed } = place;
  if (place.at === "value") {
    const offered = (BARE_OPS.includes(place.op) ? [] : values).map(({ value, count }) => ({
      label: formatValue(value),
      hint: formatCompact(count),
      text: before + formatLiteral(value, place) + (before.includes("(") && !before.includes(")") ? ")" : ""),
      complete: true,
    }));
    return typed && !offered.some((offer) => offer.text === text) ? [asTyped(text), ...offered] : offered.sort((a, b) => Number(b.text === text) - Number(a.text === text));
  }
  if (place.at === "op") {
    return matching(FILTER_OPS, typed, String).map((op) => {
      const complete = BARE_OPS.includes(op);
      return { label: op, text: `${before.trimEnd()} ${op}${complete ? "" : " "}`, complete };
    });
  }
  return matchingColumns(columns, typed, { relations: true }).map(({ name, type }) => ({ label: name, hint: type, text: `${before}${formatName(name)} ` }));
}

/** The filter within a calculation's text, if the text ends within one. */
export const filterInCalculation = (text: string): string | undefined => /\swhere\s(?!.*\sas\s)(.*)$/is.exec(text)?.[1];

export function suggestCalculations(text: string, columns: Column[], values: CountedValue[]): Suggestion[] {
  const filter = filterInCalculation(text);
  if (filter !== undefined) {
    const before = text.slice(0, text.length - filter.length);
    return suggestFilters(filter, columns, values).map((offer) => ({ ...offer, text: before + offer.text }));
  }
  const [, op = "", typed] = /^\s*([\w.]+)\(([^)]*)$/.exec(text) ?? [];
  const call = (op: string, { name, type }: Column): Suggestion => ({ label: `${op}(${name})`, hint: type, text: `${op}(${formatName(name)})`, complete: true });
  const numeric = columns.filter(({ type }) => type !== "string" && type !== "boolean");
  if (typed !== undefined) {
    const usable = /^count/i.test(op) || typed ? [...new Set([...numeric, ...columns])] : numeric;
    return matchingColumns(usable, typed).map((column) => call(op.toUpperCase(), column));
  }
  if (/[\s)]/.test(text.trim())) return [];
  const ops = matching([...COLUMNLESS_OPS.slice(0, 1), ...COLUMN_OPS, ...COLUMNLESS_OPS.slice(1)], text, String).map((op) =>
    COLUMNLESS_OPS.includes(op) ? { label: op, text: op, complete: true } : { label: `${op}(…)`, text: `${op}(` },
  );
  const filtered = matching([{ label: "COUNT where …", hint: "some of the rows", text: "COUNT where " }], text, ({ text }) => text);
  const ofColumns = text ? matchingColumns(numeric, text).flatMap((column) => ["HEATMAP", "P99", "AVG"].map((op) => call(op, column))) : [];
  return [...ops, ...filtered, ...ofColumns];
}

export function suggestOrders(text: string, spec: Spec): Suggestion[] {
  const orders = [...targetsOf(spec, { breakdowns: true }).keys()].flatMap((label) => [`${label} desc`, `${label} asc`]);
  return matching(orders, text, String).map((order) => ({ label: order, text: order, complete: true }));
}

export function suggestHavings(text: string, spec: Spec): Suggestion[] {
  const starts = [...targetsOf(spec, { breakdowns: false }).keys()].flatMap((label) => [`${label} > `, `${label} < `]);
  return matching(starts, text, String).map((start) => ({ label: `${start}…`, text: start }));
}

/** How an expression names a column or a calculation. */
export const reference = (name: string): string => `$${/^[\w.]+$/.test(name) ? name : JSON.stringify(name)}`;

const FUNCTIONS = `IF SWITCH COALESCE EXISTS IN NOT MIN MAX LOG10 BUCKET INT FLOAT BOOL STRING CONCAT STARTS_WITH ENDS_WITH CONTAINS TO_LOWER LENGTH
  REG_MATCH REG_COUNT REG_VALUE UNIX_TIMESTAMP EVENT_TIMESTAMP INGEST_TIMESTAMP FORMAT_TIME`.split(/\s+/);

/** Completes the $name or the function that an expression ends in. */
export function suggestExpressions(text: string, names: Column[]): Suggestion[] {
  const [, before = "", dollar, typed = ""] = /^(.*=(?:.*[\s(,!*/<>=])??)(\$?)([\w.]*)$/s.exec(text) ?? [];
  if (!before) return [];
  if (!dollar) return /^[A-Z]/.test(typed) ? matching(FUNCTIONS, typed, String).map((name) => ({ label: `${name}(…)`, text: `${before}${name}(` })) : [];
  const complete = names.some(({ name }) => name === typed);
  const offers = matchingColumns(names, typed).map(({ name, type }) => ({ label: reference(name), hint: type, text: before + reference(name) }));
  return complete ? [asTyped(text), ...offers.slice(1)] : offers;
}

export const calculationNames = (spec: Spec): Column[] => calculationsOf(spec).flatMap((c) => (c.op === "HEATMAP" ? [] : [{ name: labelOf(c), type: "" }]));
