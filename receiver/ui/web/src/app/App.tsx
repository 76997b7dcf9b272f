import { Component, type ReactNode } from "react";
import { useSignInWanted } from "../api/credentials";
import { HistoryPage } from "../history/HistoryPage";
import { HomePage } from "../home/HomePage";
import { link, type Route, useRoute } from "../lib/router";
import { QueryPage } from "../query/QueryPage";
import { ServiceMapPage } from "../servicemap/ServiceMapPage";
import { TracePage } from "../trace/TracePage";
import { Header } from "./Header";
import { SignIn } from "./SignIn";

export function App(): ReactNode {
  const route = useRoute();
  if (useSignInWanted()) return <SignIn />;
  return (
    <>
      <Header />
      <main key={route.path}>
        <Boundary route={route}>
          <Page path={route.path} />
        </Boundary>
      </main>
    </>
  );
}

function Page({ path }: { path: string }): ReactNode {
  const traceId = /^\/trace\/(.+)$/.exec(path)?.[1];
  if (traceId) return <TracePage traceId={decodeURIComponent(traceId)} />;
  if (path === "/") return <HomePage />;
  if (path === "/query") return <QueryPage />;
  if (path === "/map") return <ServiceMapPage />;
  if (path === "/history") return <HistoryPage />;
  return <DeadEnd title="There is no such page" detail={path} />;
}

function DeadEnd({ title, detail }: { title: string; detail: string }): ReactNode {
  return (
    <div className="empty" role="alert">
      <h2>{title}</h2>
      <p>{detail}</p>
      <a href={link("/")}>Go to the services</a>
    </div>
  );
}

interface BoundaryState {
  route?: Route;
  error?: Error;
}

/** Shows why a page cannot be drawn, until the URL changes. */
class Boundary extends Component<{ route: Route; children: ReactNode }, BoundaryState> {
  override state: BoundaryState = {};

  static getDerivedStateFromError = (error: Error): BoundaryState => ({ error });

  static getDerivedStateFromProps = ({ route }: { route: Route }, state: BoundaryState): BoundaryState => (state.route && state.route !== route ? { route, error: undefined } : { route });

  override render(): ReactNode {
    return this.state.error ? <DeadEnd title="This view cannot be shown" detail={this.state.error.message} /> : this.props.children;
  }
}
