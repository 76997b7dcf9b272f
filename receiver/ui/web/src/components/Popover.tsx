import { type ComponentProps, type KeyboardEvent, type ReactNode, useLayoutEffect, useRef, useState } from "react";

const GAP = 4;

interface PopoverProps extends Omit<ComponentProps<"button">, "children" | "content"> {
  /** What the button shows. */
  face: ReactNode;
  kind?: "dialog" | "menu";
  /** The panel's name for a screen reader. */
  label: string;
  children: (close: () => void) => ReactNode;
}

/** A button that opens a panel beside it. The browser closes the panel at Escape or a click elsewhere. */
export function Popover({ face, kind = "dialog", label, children, ...button }: PopoverProps): ReactNode {
  const [anchor, setAnchor] = useState<HTMLElement>();
  const wasOpen = useRef(false);
  const close = (): void => {
    anchor?.focus({ preventScroll: true });
    setAnchor(undefined);
  };
  return (
    <>
      <button
        type="button"
        aria-haspopup={kind}
        aria-expanded={anchor !== undefined}
        onPointerDown={() => (wasOpen.current = anchor !== undefined)}
        onClick={(event) => setAnchor(event.detail > 0 && wasOpen.current ? undefined : event.currentTarget)}
        {...button}
      >
        {face}
      </button>
      {anchor && (
        <Panel anchor={anchor} kind={kind} label={label} onClosed={() => setAnchor(undefined)}>
          {children(close)}
        </Panel>
      )}
    </>
  );
}

function Panel({ anchor, kind, label, onClosed, children }: { anchor: HTMLElement; kind: string; label: string; onClosed: () => void; children: ReactNode }): ReactNode {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const panel = ref.current!;
    panel.showPopover();
    const [at, { offsetWidth, offsetHeight }] = [anchor.getBoundingClientRect(), panel];
    const fitsBelow = at.bottom + GAP + offsetHeight <= innerHeight;
    panel.style.left = `${Math.max(GAP, Math.min(at.left, innerWidth - offsetWidth - 3 * GAP))}px`;
    panel.style.top = `${Math.max(GAP, fitsBelow ? at.bottom + GAP : at.top - GAP - offsetHeight)}px`;
    (panel.querySelector<HTMLElement>("button, input, a") ?? panel).focus({ preventScroll: true });
  }, [anchor]);
  return (
    <div
      ref={ref}
      popover="auto"
      role={kind}
      aria-label={label}
      tabIndex={-1}
      className={`popover ${kind}`}
      onToggle={(event) => event.newState === "closed" && onClosed()}
      onBlur={({ relatedTarget, currentTarget }) => relatedTarget && relatedTarget !== anchor && !currentTarget.contains(relatedTarget) && onClosed()}
      onKeyDown={kind === "menu" ? (event) => moveFocus(event, "ArrowUp", "ArrowDown") : undefined}
    >
      {children}
    </div>
  );
}

/** Moves the focus round the buttons and links of a menu or a list of tabs. */
export function moveFocus(event: KeyboardEvent<HTMLElement>, back: string, forth: string): void {
  if (event.key !== back && event.key !== forth) return;
  event.preventDefault();
  const items = [...event.currentTarget.querySelectorAll<HTMLElement>("button, a")];
  items.at((items.indexOf(event.target as HTMLElement) + (event.key === forth ? 1 : -1)) % items.length)?.focus();
}

export interface MenuItem {
  label: string;
  /** Shown beside the label, in the type of code. */
  detail?: string;
  action: () => void;
}

/** The items are made only when the menu opens, since a table has thousands of menus. */
export function Menu({ items, ...popover }: Omit<PopoverProps, "children" | "kind"> & { items: () => MenuItem[] }): ReactNode {
  return (
    <Popover kind="menu" {...popover}>
      {(close) =>
        items().map(({ label, detail, action }) => (
          <button
            key={label}
            type="button"
            role="menuitem"
            onClick={() => {
              close();
              action();
            }}
          >
            {label}
            {detail && <code className="muted truncate">{detail}</code>}
          </button>
        ))
      }
    </Popover>
  );
}
