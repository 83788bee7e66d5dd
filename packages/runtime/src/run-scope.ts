// How `connect()` learns which run calls it. Core and connections cannot import each other.
import type { SpanId } from "./spans.js";

/** What the code that a run calls can learn of that run without being passed anything. */
export interface RunScope {
  /** The target's state folder, which has its secrets. */
  readonly stateDir: string;
  readonly log?: (message: string) => void;
  /** The step's span, if something listens. */
  readonly span?: SpanId | undefined;
  /** True in a destination's `commit` and `abort`, whose requests must outlast a cancellation. */
  readonly isUninterruptible?: boolean;
  /** Set once its code has used a client, after which the files that it reads may hold answers. */
  hasRequested?: boolean;
}

/** The part of Node's `AsyncLocalStorage` that is used. */
interface Storage {
  run<Result>(scope: RunScope, work: () => Result): Result;
  getStore(): RunScope | undefined;
}

/** The command's `--state-dir` and `--target`. */
export interface CommandPlace {
  readonly stateDir?: string | undefined;
  readonly target?: string | undefined;
}

interface Shared {
  storage?: Storage;
  /** The scopes under way that began before there was a storage. */
  readonly untracked: Set<RunScope>;
  command?: CommandPlace;
  loader?: string;
}

// The command, core and connections may each have their own copy of this package.
const SHARED = Symbol.for("segmentstream.runScope");

function shared(): Shared {
  const holder = globalThis as { [SHARED]?: Shared };
  holder[SHARED] ??= { untracked: new Set() };
  return holder[SHARED];
}

/** Marks the options with which a run opens the clients in `connections`, as against those that a user gives. */
export const OPENED_BY_RUN: unique symbol = Symbol.for("segmentstream.openedByRun");

/**
 * Has runs keep their scopes in `storage`, and gives the function that finds the caller's. On Node 20 a storage in use
 * slows every promise of the process, so only the package that needs one brings it.
 */
export function trackRunScopes(storage: Storage): () => RunScope[] {
  shared().storage ??= storage;
  return () => {
    const scope = shared().storage?.getStore();
    // A step that loads that package itself has begun too early to be tracked, so the caller may be any such step.
    return scope ? [scope] : [...shared().untracked];
  };
}

/** Undefined outside a run, and in any run that began before `trackRunScopes`. */
export const currentRunScope = (): RunScope | undefined => shared().storage?.getStore();

/** Calls `work`, and all that it starts, in a scope. */
export function inRunScope<Result>(scope: RunScope, work: () => Result): Result {
  const { storage, untracked } = shared();
  if (storage) return storage.run(scope, work);
  const entry = { ...scope };
  const leave = () => void untracked.delete(entry);
  let result: Result | undefined;
  untracked.add(entry);
  try {
    result = work();
    return result;
  } finally {
    if (result instanceof Promise) result.then(leave, leave);
    else leave();
  }
}

export const commandPlace = (): CommandPlace => shared().command ?? {};

/** For code that no run calls, such as the top level of the pipeline's file. */
export function keepCommandPlace(place: CommandPlace): void {
  shared().command = place;
}

/** What the command loads a pipeline with, and its version. Undefined outside the command. */
export const commandLoader = (): string | undefined => shared().loader;

export function keepCommandLoader(loader: string): void {
  shared().loader = loader;
}
