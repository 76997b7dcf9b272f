import { type ReactNode, useState } from "react";
import { authorization, signIn } from "../api/credentials";
import { useTitle } from "../lib/router";

export function SignIn(): ReactNode {
  useTitle("Sign in");
  const [user, setUser] = useState("");
  const [secret, setSecret] = useState("");
  const unsendable = !user && /[^ -~]/.test(secret.trim());
  return (
    <form
      className="card sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        if (!unsendable) signIn(user, secret);
      }}
    >
      <h1>Sign in</h1>
      {"Authorization" in authorization() && (
        <p className="notice error" role="alert">
          The server refused those credentials.
        </p>
      )}
      <label>
        Token or password
        <input type="password" required autoFocus autoComplete="current-password" value={secret} onChange={({ target }) => setSecret(target.value)} />
      </label>
      <label>
        User, with a password
        <input autoComplete="username" value={user} onChange={({ target }) => setUser(target.value)} />
      </label>
      {unsendable && <p className="danger">A token has only ASCII characters. With a password, give the user too.</p>}
      <button className="primary">Sign in</button>
    </form>
  );
}
