import { type ReactNode, useEffect, useState } from "react";
import { Icon } from "../components/Icon";
import { Popover } from "../components/Popover";
import { linkWith } from "../lib/router";
import { useShortcuts } from "../lib/shortcuts";
import { pinnedRange, rangeParams, useTimeRange } from "../lib/timeRange";

const BUTTON_ID = "share";

/** `timed` says whether the page has a time range, which the link then fixes. */
export function Share({ timed }: { timed: boolean }): ReactNode {
  useShortcuts({ s: () => document.getElementById(BUTTON_ID)?.click() });
  const face = (
    <>
      <Icon name="link" /> Copy link
    </>
  );
  return (
    <Popover id={BUTTON_ID} label="Link" face={face}>
      {() => <Link timed={timed} />}
    </Popover>
  );
}

function Link({ timed }: { timed: boolean }): ReactNode {
  const range = useTimeRange();
  const [url] = useState(() => new URL(linkWith(timed ? rangeParams(pinnedRange(range)) : {}), location.href).href);
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    // A page that is not served over HTTPS or from this machine has no clipboard, and the person copies from the field.
    if (isSecureContext) navigator.clipboard.writeText(url).then(() => setCopied(true), () => setCopied(false));
  }, [url]);
  return (
    <div className="link-to-share">
      <input readOnly aria-label="Link to this view" value={url} onFocus={({ target }) => target.select()} />
      <p className="muted" role="status">
        {copied ? "Copied." : "Press Ctrl+C to copy."} {timed && "Its times are fixed, so it shows the same later."}
      </p>
    </div>
  );
}
