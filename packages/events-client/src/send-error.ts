/** An event that the collector did not acknowledge. To try again later, send it with the same `event_id`. */
export class SendError extends Error {
  override readonly name: string = "SendError";

  constructor(
    /** The collector's, such as `unauthorized`; or `unreachable`, or `unexpected_reply`. */
    readonly code: string,
    message: string,
    readonly eventId: string,
    /** Undefined if there was no reply. */
    readonly status: number | undefined,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
