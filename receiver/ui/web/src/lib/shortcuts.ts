import { useEffect, useEffectEvent } from "react";

/** Binds keys, such as "t" or "Ctrl+Enter". A plain key does nothing while a field or a panel has the focus. */
export function useShortcuts(actions: Record<string, () => void>): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    // Some layouts type brackets with AltGr, which reads as Ctrl and Alt.
    const chord = event.metaKey || (event.ctrlKey && !event.altKey);
    const action = actions[chord ? `Ctrl+${event.key}` : event.key];
    const busy = event.target instanceof Element && event.target.closest("input, textarea, select, dialog, [popover]");
    if (!action || event.defaultPrevented || (busy && !chord) || (event.altKey && /^\w/.test(event.key))) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => onKey(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
