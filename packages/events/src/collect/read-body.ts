import type { IncomingMessage } from "node:http";
import { plural } from "@segmentstream/schema/internal";
import type { Refusal } from "./refusals.js";

const tooLarge = (limit: number): Refusal => ({
  code: "too_large",
  message: `The body has more than ${plural(limit, "byte")}.`,
});

/** Why a body is not worth reading. */
export function refusalOfBody({ headers, readableDidRead }: IncomingMessage, limit: number): Refusal | undefined {
  if (Number(headers["content-length"]) > limit) return tooLarge(limit);
  if ((headers["content-encoding"] ?? "identity") !== "identity")
    return { code: "unsupported_encoding", message: "Send the body uncompressed." };
  const message = "The server has read the body already. Mount the collector before any body parser.";
  return readableDidRead ? { code: "body_consumed", message } : undefined;
}

/** Calls `done` with the whole body, or as soon as it is known to be refused; never if the client has gone. */
export function readBody(
  request: IncomingMessage,
  limit: number,
  timeoutMs: number,
  done: (body: Buffer | Refusal) => void,
): void {
  const parts: Buffer[] = [];
  let size = 0;
  const timer = setTimeout(
    () => giveUp({ code: "timeout", message: `The body did not arrive within ${timeoutMs / 1000} s.` }),
    timeoutMs,
  );
  function giveUp(refusal: Refusal): void {
    clearTimeout(timer);
    request.off("data", take).off("end", finish);
    if (!request.destroyed) done(refusal);
  }
  function take(part: Buffer): void {
    size += part.length;
    if (size > limit) giveUp(tooLarge(limit));
    else parts.push(part);
  }
  function finish(): void {
    clearTimeout(timer);
    done(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts, size));
  }
  request.on("data", take).on("end", finish);
}
