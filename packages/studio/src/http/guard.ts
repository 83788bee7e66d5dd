import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { isIPv4 } from "node:net";
import { UsageError } from "@segmentstream/core";
import { preview } from "@segmentstream/errors";
import { Refusal } from "../problems.js";

const isLoopback = (name: string): boolean =>
  ["localhost", "::1", "[::1]"].includes(name) || (isIPv4(name) && name.startsWith("127."));

const digestOf = (text: string): Buffer => createHash("sha256").update(text).digest();

/** Refuses a token that is weak, and an address beyond loopback with none. */
export function requireSafeOptions(host: string, token: string | undefined): void {
  const remedy = "Set SEGMENTSTREAM_STUDIO_TOKEN, or give --token. `openssl rand -hex 24` makes one.";
  if (token === undefined && !isLoopback(host)) {
    const message = `The page can start runs and show rows, so it needs a token of your own to listen on ${preview(host)}.`;
    throw new UsageError({ code: "token_required", message, remedy });
  }
  if (token !== undefined && !/^[!-~]{16,}$/.test(token)) {
    const message = "The page's token must have at least 16 characters, in ASCII and with no spaces.";
    throw new UsageError({ code: "invalid_option", message, remedy });
  }
}

/** Decides whom the page answers. */
export class Guard {
  readonly #token: Buffer;

  /** `anyHost`: the user gave the token, and so may have put the page behind a name of their own. */
  constructor(
    token: string,
    private readonly anyHost: boolean,
  ) {
    this.#token = digestOf(token);
  }

  /** Another site can point a name of its own at this machine. */
  requireOwnHost({ headers: { host = "" } }: IncomingMessage): void {
    if (this.anyHost || isLoopback(host.toLowerCase().replace(/:\d+$/, ""))) return;
    const remedy = "Open it at localhost or 127.0.0.1, or set SEGMENTSTREAM_STUDIO_TOKEN to a token of your own.";
    throw new Refusal(403, "forbidden_host", `The page does not answer to the name ${preview(host)}.`, remedy);
  }

  requireOwnPage({ headers }: IncomingMessage): void {
    const { origin, host = "", authorization = "" } = headers;
    if (origin !== undefined && origin.replace(/^https?:\/\//, "") !== host.toLowerCase()) {
      const remedy = "Use the page itself. A proxy in front of it must pass the Host header on.";
      throw new Refusal(403, "forbidden_origin", `A request from ${preview(origin)} is not the page's own.`, remedy);
    }
    if (!timingSafeEqual(this.#token, digestOf(authorization.replace(/^Bearer /i, ""))))
      throw new Refusal(
        401,
        "unauthorized",
        "The token is missing or wrong.",
        "Open the address that the server printed, or give the token that it was started with.",
      );
  }
}
