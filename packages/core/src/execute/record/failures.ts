import type { Problem } from "@segmentstream/errors";
import type { StepOutline } from "../../plan/steps/step.js";
import type { StepResult } from "./run-types.js";

/** A step that failed. */
export interface StepFailure {
  readonly runId: string;
  readonly step: string;
  readonly action: StepOutline["action"];
  readonly each?: string | undefined;
  /** Those that nothing has built since. Empty if the asset is unpartitioned. */
  readonly keys: readonly string[];
  readonly error: Problem | null;
  /** ISO 8601, in UTC. */
  readonly at: string;
}

/** How a step ended for one asset. */
export interface StepEnd extends Pick<StepFailure, "runId" | "at"> {
  readonly step: Pick<StepOutline, "id" | "action" | "each" | "draft">;
  readonly result: Pick<StepResult, "status" | "keys" | "skippedKeys" | "error">;
}

export const isBuild = ({ action }: Pick<StepOutline, "action">): boolean => action === "build" || action === "swap";

/** The parts of an asset whose last attempt failed. The ledger cannot tell, since a failed step writes nothing. */
export class Failures {
  /** By key and value of `each`. */
  readonly #parts = new Map<string, { key: string | undefined; failure: Omit<StepFailure, "keys"> }>();

  constructor(earlier: readonly StepFailure[] = []) {
    for (const { keys, ...failure } of earlier) this.#add(keys.length > 0 ? keys : [undefined], failure);
  }

  get isEmpty(): boolean {
    return this.#parts.size === 0;
  }

  note({ runId, at, step, result: { status, keys, skippedKeys = [], error } }: StepEnd): void {
    const { id, action, each, draft } = step;
    const tried = keys?.filter((key) => !skippedKeys.includes(key)) ?? [undefined];
    if (status === "failed") this.#add(tried, { runId, step: id, action, each, error: error ?? null, at });
    // A draft has published nothing yet.
    if ((status !== "succeeded" && status !== "reused") || draft) return;
    // The asset may have been cut otherwise when it failed: the whole mends every part, and a part mends the whole.
    const places =
      keys === undefined && each === undefined
        ? [...this.#parts.keys()]
        : [placeOf(undefined, undefined), ...tried.map((key) => placeOf(key, each))];
    for (const place of places) {
      const failure = this.#parts.get(place)?.failure;
      // A step that builds nothing mends only its own kind.
      if (isBuild(step) || (failure?.action === action && (action !== "check" || keys || failure.step === id)))
        this.#parts.delete(place);
    }
  }

  /** Oldest first. */
  list(): StepFailure[] {
    const steps = new Map<Omit<StepFailure, "keys">, string[]>();
    for (const { key, failure } of this.#parts.values()) {
      const keys = steps.get(failure) ?? [];
      if (key !== undefined) keys.push(key);
      steps.set(failure, keys);
    }
    return [...steps].map(([failure, keys]) => ({ ...failure, keys }));
  }

  #add(keys: readonly (string | undefined)[], failure: Omit<StepFailure, "keys">): void {
    for (const key of keys) {
      const place = placeOf(key, failure.each);
      // A build that has failed still needs mending after another kind of step has.
      const earlier = this.#parts.get(place)?.failure;
      if (earlier && isBuild(earlier) && !isBuild(failure)) continue;
      this.#parts.delete(place);
      this.#parts.set(place, { key, failure });
    }
  }
}

const placeOf = (key: string | undefined, each: string | undefined): string => JSON.stringify([key, each]);
