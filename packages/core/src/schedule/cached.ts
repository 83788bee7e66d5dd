import { setTimeout as sleep } from "node:timers/promises";

const KEPT_MS = 5000;

/**
 * Gives a function that reads again at most once in five seconds, and never twice at a time. If a read fails, or takes longer
 * than `patienceMs`, its caller gets the value before, which at first is `initial`.
 */
export function cached<Value>(initial: Value, patienceMs: number, read: () => Promise<Value>): () => Promise<Value> {
  let value = initial;
  let until = 0;
  let waited: Promise<unknown> | undefined;
  async function refresh(): Promise<void> {
    until = Infinity;
    value = await read().catch(() => value);
    until = performance.now() + KEPT_MS;
  }
  return async () => {
    if (performance.now() >= until) waited = Promise.race([refresh(), sleep(patienceMs, undefined, { ref: false })]);
    await waited;
    return value;
  };
}
