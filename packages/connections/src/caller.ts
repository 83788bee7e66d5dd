import { AsyncLocalStorage } from "node:async_hooks";
import { resolve } from "node:path";
import { commandPlace, OPENED_BY_RUN, type RunScope, trackRunScopes } from "@segmentstream/runtime/internal";
import { defaultStateFolder } from "@segmentstream/runtime/internal/state-files";
import type { ConnectOptions } from "./define/builder-types.js";
import type { Definition } from "./define/definition.js";
import { misuse } from "./http/errors.js";

// At import, since a run must know before it calls any code that may connect.
const possibleScopes = trackRunScopes(new AsyncLocalStorage<RunScope>());

/**
 * Gives the function that completes a client's options for whoever makes a request. It is asked at each request, since a
 * client may be made outside any run, or kept from one run for the next.
 */
export function optionsByCaller({ key, store }: Definition, given: ConnectOptions): () => ConnectOptions {
  const hasOwnStore = (given.store ?? store) !== undefined;
  const origin = possibleScopes();
  const refusal = (message: string, remedy: string) =>
    misuse(key, `${message} Nothing was sent.`, remedy, "wrong_target");

  function forClientOfStep([scope]: RunScope[], isCertain: boolean): ConnectOptions {
    // Following the caller would be a guess: a queue that two runs share may call in the scope of either.
    if (scope && isCertain && !hasOwnStore && scope.stateDir !== given.stateDir)
      throw refusal(
        `This client has the secrets of ${given.stateDir}, and is used in a run that has those of ${scope.stateDir}.`,
        "Take it from connections in each step, or keep a client from connect(), which follows the run.",
      );
    return scope?.isUninterruptible ? { ...given, signal: undefined } : given;
  }

  return () => {
    const current = possibleScopes();
    for (const scope of current) scope.hasRequested = true;
    const isOneTarget = (scopes: RunScope[]) => scopes.every(({ stateDir }) => stateDir === scopes[0]?.stateDir);
    if (OPENED_BY_RUN in given) return forClientOfStep(current, isOneTarget(current));
    const scopes = current.length > 0 ? current : origin;
    if (!hasOwnStore && given.stateDir === undefined && !isOneTarget(scopes))
      throw refusal(
        "This package was loaded while runs of several targets were under way, so it cannot tell which one calls it.",
        `Add to the top of the pipeline's file: import { connect } from "@segmentstream/connections";`,
      );
    return {
      ...given,
      stateDir: given.stateDir ?? scopes[0]?.stateDir,
      log: given.log ?? (scopes.length === 1 ? scopes[0]?.log : undefined),
    };
  };
}

/** Outside a run. */
export function defaultStateDir(): string {
  const { stateDir, target = process.env.SEGMENTSTREAM_TARGET } = commandPlace();
  return resolve(stateDir || defaultStateFolder(), ...(target ? ["targets", target] : []));
}
