import type { StepOutline, StepResult } from "@segmentstream/core";
import { Failures, resultsByAsset } from "@segmentstream/core/internal";
import type { Failure } from "../protocol.js";

/** The failures of each asset, as its steps end. */
export class AssetFailures {
  readonly #byAsset = new Map<string, Failures>();

  get isEmpty(): boolean {
    return this.#byAsset.size === 0;
  }

  note({ runId, time: at }: { runId: string; time: string }, step: StepOutline, whole: StepResult): void {
    for (const result of resultsByAsset(whole)) {
      const failures = this.#byAsset.get(result.asset) ?? new Failures();
      failures.note({ runId, at, step, result });
      if (failures.isEmpty) this.#byAsset.delete(result.asset);
      else this.#byAsset.set(result.asset, failures);
    }
  }

  of(asset: string): Failure[] {
    return (this.#byAsset.get(asset)?.list() ?? []).map(({ runId, step, keys, error }) => ({
      runId,
      step,
      keys,
      error,
    }));
  }
}
