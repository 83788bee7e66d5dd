/** What stands between an export and stdout in a program that has its own use for stdout, as the command does. */
export interface StdoutKeeper {
  /** Says that the pipeline has an export to stdout, so that a run's summary must go elsewhere. */
  reserve(): void;
  /** Gives the real `write`, or throws if stdout cannot be spared. */
  lend(): (chunk: Uint8Array, done: (error?: Error | null) => void) => unknown;
}

// The command and the pipeline may each have their own copy of this package.
const KEEPER = Symbol.for("segmentstream.stdout");
const shared = globalThis as { [KEEPER]?: StdoutKeeper };

export const stdoutKeeper = (): StdoutKeeper | undefined => shared[KEEPER];

export function keepStdout(keeper: StdoutKeeper): void {
  shared[KEEPER] = keeper;
}
