/** An event that the collector did not acknowledge. To try again later, send it with the same `event_id`. */
export class SendError extends Error {
  override readonly name: string = "SendError";

  constructor(
    /** The collector's, such as `unauthorized`; or `unreachable`, `unexpected_reply` or `buffer_full`. */
    readonly code: string,
    message: string,
    /** For a batch, that of its first event. */
    readonly eventId: string,
    /** Undefined if there was no reply. */
    readonly status: number | undefined,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
