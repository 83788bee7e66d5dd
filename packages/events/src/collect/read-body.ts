import type { IncomingMessage } from "node:http";
import { plural } from "@segmentstream/errors";
import type { Refusal } from "./refusals.js";

const tooLarge = (limit: number): Refusal => ({
  code: "too_large",
  message: `The body has more than ${plural(limit, "byte")}. Send fewer events at once, or raise the stream's maxBodyBytes().`,
});

/** Why a body is not worth reading. */
export function refusalOfBody({ headers, readableDidRead }: IncomingMessage, limit: number): Refusal | undefined {
  if (Number(headers["content-length"]) > limit) return tooLarge(limit);
  if ((headers["content-encoding"] ?? "identity") !== "identity")
    return { code: "unsupported_encoding", message: "Send the body uncompressed." };
  const message = "The server has read the body already. Mount the collector before any body parser.";
  return readableDidRead ? { code: "body_consumed", message } : undefined;
}

/** Reads bodies, and gives up on those that take too long. A timer for each would cost more than validating it. */
export class BodyReader {
  /** How to give up on each body that is still coming, and when, oldest first. */
  readonly #pending = new Map<(refusal: Refusal) => void, number>();

  constructor(
    public limit: number,
    private readonly timeoutMs: number,
  ) {}

  /** Calls `done` with the whole body, or as soon as it is known to be refused; never if the client has gone. */
  read(request: IncomingMessage, done: (body: Buffer | Refusal) => void): void {
    const parts: Buffer[] = [];
    let size = 0;
    const giveUp = (refusal: Refusal) => {
      this.#pending.delete(giveUp);
      request.off("data", take).off("end", finish);
      if (!request.destroyed) done(refusal);
    };
    const take = (part: Buffer) => {
      size += part.length;
      if (size > this.limit) giveUp(tooLarge(this.limit));
      else parts.push(part);
    };
    const finish = () => {
      this.#pending.delete(giveUp);
      done(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts, size));
    };
    this.#pending.set(giveUp, performance.now() + this.timeoutMs);
    request.on("data", take).on("end", finish);
  }

  /** To be called often. */
  expire(): void {
    const now = performance.now();
    for (const [giveUp, deadline] of this.#pending) {
      if (deadline > now) return;
      giveUp({ code: "timeout", message: `The body did not arrive within ${this.timeoutMs / 1000} s.` });
    }
  }
}
