import type { Problem } from "@segmentstream/core";
import type { ComponentChild, ComponentChildren } from "preact";
import type { Answer } from "../data/use-call.js";

export const Loading = (): ComponentChild => (
  <p class="loading" role="status">
    Loading…
  </p>
);

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }): ComponentChild => (
  <div class="empty">
    <h2>{title}</h2>
    {children && <p>{children}</p>}
  </div>
);

export const Stopping = (): ComponentChild => (
  <div class="notice" data-tone="warn" role="status">
    The server is stopping. It starts no new run, and ends when those under way have ended or been cancelled.
  </div>
);

interface ProblemProps {
  problem: Problem;
  lead?: ComponentChildren;
  onRetry?: () => unknown;
}

export const ProblemBox = ({ problem, lead, onRetry }: ProblemProps): ComponentChild => (
  <div class="notice" data-tone="bad" role="alert">
    <div>
      {lead && <strong>{lead}</strong>}
      <p class="verbatim">{problem.message}</p>
      <p class="muted">
        {problem.remedy} <code>{problem.code}</code>
      </p>
    </div>
    {onRetry && (
      <button type="button" onClick={() => onRetry()}>
        Try again
      </button>
    )}
  </div>
);

interface LoadedProps<Data> {
  answer: Answer<Data>;
  children(data: Data): ComponentChildren;
}

/** An answer's data, or why there is none. */
export function Loaded<Data>({ answer: { data, problem, reload }, children }: LoadedProps<Data>): ComponentChild {
  // The shell says so when the server is away.
  const isNews = problem && (data === undefined || problem.code !== "unreachable");
  return (
    <>
      {isNews && <ProblemBox problem={problem} onRetry={reload} />}
      {data === undefined ? !problem && <Loading /> : children(data)}
    </>
  );
}
