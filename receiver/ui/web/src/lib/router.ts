import { useEffect, useMemo, useSyncExternalStore } from "react";

/** What follows the URL's #. The server sees none of it, so any path prefix works. */
export interface Route {
  path: string;
  params: URLSearchParams;
}

/** Parameters of a link. Those that are undefined are left out. */
export type Params = Record<string, string | number | undefined>;

export function parseRoute(hash: string): Route {
  const [, path = "", search = ""] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { path: path || "/", params: new URLSearchParams(search) };
}

/** Builds the href of a view. */
export function link(path: string, params: Params = {}): string {
  const search = new URLSearchParams(Object.entries(params).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]])));
  return `#${path}${search.size ? `?${search.toString()}` : ""}`;
}

/** The href of the current view with some parameters changed. */
export function linkWith(changes: Params): string {
  const { path, params } = parseRoute(location.hash);
  return link(path, { ...Object.fromEntries(params), ...changes });
}

/** Goes to a view. With replace, Back skips the view that is left. */
export function navigate(href: string, { replace = false } = {}): void {
  if (href === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", href);
  dispatchEvent(new Event("hashchange"));
}

function subscribe(notify: () => void): () => void {
  addEventListener("hashchange", notify);
  return () => removeEventListener("hashchange", notify);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parseRoute(hash), [hash]);
}

/** Names the view in the browser's tab and history. */
export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Spaniel`;
  }, [title]);
}
