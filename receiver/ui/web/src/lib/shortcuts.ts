import { useEffect, useEffectEvent } from "react";

/** Calls the action for a key, such as "t" or "Ctrl+Enter". A plain key does nothing while a field or a popover has the focus. */
export function useShortcut(shortcut: string, action: () => void): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const control = event.ctrlKey || event.metaKey;
    const busy = event.target instanceof Element && event.target.closest("input, textarea, select, [popover]");
    if (event.defaultPrevented || event.altKey || (busy && !control) || `${control ? "Ctrl+" : ""}${event.key}` !== shortcut) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => onKey(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
