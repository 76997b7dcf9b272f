import { useCallback, useEffect, useRef, useState } from "react";
import { linkWith, navigate, useRoute } from "../lib/router";

type Changes = Record<string, string | undefined>;

/** With push, Back returns to the view before the change. */
export type SetParams = (changes: Changes, options?: { push?: boolean }) => void;

/** Browsers ignore or refuse more than 10 changes of the URL a second. A held key makes 30. */
const writeEveryMs = 150;

/** The URL's parameters, with changes that show at once and reach the URL a moment later. */
export function useEagerParams(): [Changes, SetParams] {
  const { params } = useRoute();
  const [shown, show] = useState<Changes>({});
  const unwritten = useRef<{ changes: Changes; timer: number }>(undefined);

  const discard = useCallback(() => {
    clearTimeout(unwritten.current?.timer);
    unwritten.current = undefined;
    show({});
  }, []);

  useEffect(() => {
    addEventListener("popstate", discard);
    return () => {
      removeEventListener("popstate", discard);
      discard();
    };
  }, [discard]);

  const set = useCallback<SetParams>((changes, { push = false } = {}) => {
    const write = (): void => {
      if (unwritten.current) navigate(linkWith(unwritten.current.changes), { replace: true });
      discard();
    };
    if (push) {
      write();
      navigate(linkWith(changes));
      return;
    }
    unwritten.current = { changes: { ...unwritten.current?.changes, ...changes }, timer: unwritten.current?.timer ?? window.setTimeout(write, writeEveryMs) };
    show(unwritten.current.changes);
  }, [discard]);

  return [{ ...Object.fromEntries(params), ...shown }, set];
}
