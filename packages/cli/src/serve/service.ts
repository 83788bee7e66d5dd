/** A part of `serve` that has started. */
export interface Service {
  /** Takes no more work, and finishes what it has unless `cancel` aborts. Never rejects: it reports what it could not finish. */
  stop(cancel: AbortSignal): Promise<void>;
}
