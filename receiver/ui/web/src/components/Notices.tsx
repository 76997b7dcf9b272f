import type { ReactNode } from "react";

export function ErrorNotice({ error }: { error: Error | null | undefined }): ReactNode {
  return (
    error && (
      <div className="notice error" role="alert">
        {error.message}
      </div>
    )
  );
}

/** Says what a reply lacks, and what the server warns of. */
export function Caveats({ reply }: { reply: { missing?: string[]; warnings?: string[] } | undefined }): ReactNode {
  const { missing = [], warnings = [] } = reply ?? {};
  return (
    <>
      {missing.length > 0 && (
        <div className="notice error" role="alert">
          <strong>This answer is incomplete.</strong> It lacks:
          <ul>
            {missing.map((part, i) => (
              <li key={i}>{part}</li>
            ))}
          </ul>
        </div>
      )}
      {warnings.length > 0 && (
        <div className="notice" role="status">
          {warnings.map((warning, i) => (
            <p key={i}>{warning}</p>
          ))}
        </div>
      )}
    </>
  );
}
