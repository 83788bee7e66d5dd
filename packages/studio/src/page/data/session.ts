import type { Manifest } from "@segmentstream/core";
import { type Context, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Output, RunRequest } from "../../protocol.js";

/** What every view is given. */
export interface Session {
  readonly manifest: Manifest;
  /** The parameters that the server was started with. */
  readonly params: readonly string[];
  readonly pulse: Output<"pulse">;
  /** Changes when what a view shows may have: a run has ended, or the server is back. */
  readonly cue: string;
  /** Asks for the pulse now, as after starting a run. */
  beat(): Promise<void>;
  /** Opens the dialog that starts a run. Without `onStart` it leads to the run. */
  proposeRun(request: RunRequest, onStart?: () => void): void;
}

export const SessionContext: Context<Session> = createContext(undefined as never as Session);

export const useSession = (): Session => useContext(SessionContext);
