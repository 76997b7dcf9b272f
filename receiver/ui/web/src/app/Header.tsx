import { type ReactNode, useState } from "react";
import { IconButton } from "../components/Icon";
import { traceLink } from "../lib/links";
import { setTheme, useTheme } from "../lib/preferences";
import { link, navigate, useRoute } from "../lib/router";
import { useShortcuts } from "../lib/shortcuts";
import { Help } from "./Help";
import logo from "./logo.svg";
import { Share } from "./Share";
import { TIMED_PAGES, TimePicker } from "./TimePicker";

const PAGES = [["/", "Services"], ["/query", "Query"], ["/map", "Service map"], ["/history", "History"]] as const;

export function Header(): ReactNode {
  const { path } = useRoute();
  const theme = useTheme();
  const other = theme === "dark" ? "light" : "dark";
  return (
    <header className="top">
      <a className="brand" href={link("/")}>
        <img src={logo} alt="" width={24} height={24} /> Spaniel
      </a>
      <nav aria-label="Pages">
        {PAGES.map(([to, name], i) => (
          <PageLink key={to} {...{ to, name }} shortcut={String(i + 1)} />
        ))}
      </nav>
      <span className="spacer" />
      <TraceFinder />
      {TIMED_PAGES.includes(path) && <TimePicker />}
      <Share timed={TIMED_PAGES.includes(path)} />
      <IconButton icon={theme === "dark" ? "sun" : "moon"} label={`Use the ${other} theme`} onClick={() => setTheme(other)} />
      <Help />
    </header>
  );
}

/** The time range goes along to the other page. */
function PageLink({ to, name, shortcut }: { to: string; name: string; shortcut: string }): ReactNode {
  const { path, params } = useRoute();
  const href = link(to, Object.fromEntries([...params].filter(([key]) => ["start", "end", "last"].includes(key))));
  useShortcuts({ [shortcut]: () => navigate(href) });
  return (
    <a href={href} aria-current={path === to ? "page" : undefined}>
      {name}
    </a>
  );
}

function TraceFinder(): ReactNode {
  const [text, setText] = useState("");
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        const [, trace, span] = /^\d\d-([0-9a-f]{32})-([0-9a-f]{16})-\w\w$/i.exec(text.trim()) ?? []; // a traceparent header
        if (text.trim()) navigate(traceLink(trace ?? text.trim(), { span }));
        setText("");
      }}
    >
      <input type="search" aria-label="Open a trace by its id" placeholder="Open a trace by its id" value={text} onChange={({ target }) => setText(target.value)} />
    </form>
  );
}
