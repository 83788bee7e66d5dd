import type { StepOutline, StepResult } from "@segmentstream/core";
import { resultsByAsset } from "@segmentstream/core/internal";
import type { Failure } from "../protocol.js";

const BUILDS_NOTHING = new Set<StepOutline["action"]>(["replay", "send", "migrate", "accept", "properties"]);

/** The partitions whose last attempt failed. The ledger cannot tell, since a failed step writes nothing. */
export class Failures {
  /** By asset, then by key and value of `each`. */
  readonly #byAsset = new Map<string, Map<string, { key: string | undefined; failure: Omit<Failure, "keys"> }>>();

  get isEmpty(): boolean {
    return this.#byAsset.size === 0;
  }

  note(runId: string, step: StepOutline, result: StepResult): void {
    for (const part of resultsByAsset(result)) this.#note(runId, step, { ...part, id: result.id });
  }

  #note(runId: string, { action, each, draft }: StepOutline, result: StepResult): void {
    const { id, asset, status, keys = [undefined], skippedKeys = [], error = null } = result;
    const hasFailed = status === "failed";
    // A draft that succeeded has published nothing yet.
    const hasPublished = (status === "succeeded" || status === "reused") && !draft;
    if (BUILDS_NOTHING.has(action) || !(hasFailed || hasPublished)) return;
    // The asset may have been cut otherwise when it failed: the whole mends every part, and a part mends the whole.
    const isWhole = result.keys === undefined && each === undefined;
    const known = (!(isWhole && hasPublished) && this.#byAsset.get(asset)) || new Map();
    if (hasPublished) known.delete(JSON.stringify([undefined, undefined]));
    const failure = { runId, step: id, error };
    for (const key of keys) {
      if (key !== undefined && skippedKeys.includes(key)) continue;
      if (hasFailed) known.set(JSON.stringify([key, each]), { key, failure });
      else known.delete(JSON.stringify([key, each]));
    }
    if (known.size > 0) this.#byAsset.set(asset, known);
    else this.#byAsset.delete(asset);
  }

  of(asset: string): Failure[] {
    const steps = new Map<Omit<Failure, "keys">, string[]>();
    for (const { key, failure } of this.#byAsset.get(asset)?.values() ?? [])
      steps.set(failure, (steps.get(failure) ?? []).concat(key ?? []));
    return [...steps].map(([failure, keys]) => ({ ...failure, keys }));
  }
}
