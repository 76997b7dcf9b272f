import { useSyncExternalStore } from "react";

export type Theme = "light" | "dark";
export type Zone = "local" | "utc";

interface Preference<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (notify: () => void) => () => void;
}

/** A choice that this browser remembers. */
function preference<T extends string>(key: string, choices: readonly T[], otherwise: () => T): Preference<T> {
  return {
    get: () => choices.find((choice) => choice === localStorage.getItem(key)) ?? otherwise(),
    set(value) {
      localStorage.setItem(key, value);
      dispatchEvent(new Event("storage"));
    },
    subscribe(notify) {
      addEventListener("storage", notify);
      return () => removeEventListener("storage", notify);
    },
  };
}

const prefersDark = (): MediaQueryList => matchMedia("(prefers-color-scheme: dark)");
const theme = preference<Theme>("spaniel.theme", ["light", "dark"], () => (prefersDark().matches ? "dark" : "light"));
const zone = preference<Zone>("spaniel.zone", ["local", "utc"], () => "local");

export const setTheme = theme.set;
export const setZone = zone.set;
export const useTheme = (): Theme => useSyncExternalStore(theme.subscribe, theme.get);
export const useZone = (): Zone => useSyncExternalStore(zone.subscribe, zone.get);

/** Keeps the root's data-theme current. It runs before any component hears of a change, so they read the new colours. */
export function applyTheme(): void {
  const apply = (): void => {
    document.documentElement.dataset.theme = theme.get();
  };
  apply();
  theme.subscribe(apply);
  prefersDark().addEventListener("change", () => dispatchEvent(new Event("storage")));
}

export const SERIES_COLORS = 20;

/** The colour of the nth group or service, for CSS and SVG. */
export const seriesColor = (index: number): string => `var(--series-${index % SERIES_COLORS})`;

/** The value of one of the theme's variables, for a canvas. */
export const themeValue = (name: `--${string}`): string => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
