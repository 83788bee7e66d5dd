import { backoffDelay } from "@segmentstream/runtime";
import type { RetryPolicy } from "../../plan/policies.js";

export interface Failure {
  /** Whether the same work may succeed if it is tried again. */
  readonly transient: boolean;
  /** What the asset's classifier said. */
  readonly advice?:
    | { readonly action: "retry" | "fail" | "open-circuit"; readonly delayMs?: number | undefined }
    | undefined;
}

export type RetryDecision =
  { readonly action: "retry"; readonly delayMs: number } | { readonly action: "fail" | "open-circuit" };

/** What follows a failed attempt, counted from 1. `random` is from 0 to 1. No advice gets a permanent failure retried. */
export function decideRetry(
  { transient, advice }: Failure,
  attempt: number,
  policy: RetryPolicy,
  random: number,
): RetryDecision {
  if (advice?.action === "open-circuit") return { action: "open-circuit" };
  if (!transient || advice?.action === "fail" || attempt >= policy.attempts) return { action: "fail" };
  return { action: "retry", delayMs: advice?.delayMs ?? Math.round(backoffDelay(policy, attempt, random)) };
}
