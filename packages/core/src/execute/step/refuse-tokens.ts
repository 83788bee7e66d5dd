import { PipelineError, type Subject } from "@segmentstream/errors";
import { echoedTokenIn, findInTexts, hasEchoedTokens, type KnownSecret } from "@segmentstream/errors/internal";

/** The first token in any value, of those that an answer has held. It costs nothing if there are none. */
export const tokenIn = (value: unknown): KnownSecret | undefined =>
  hasEchoedTokens() ? findInTexts(value, echoedTokenIn) : undefined;

/** `what` begins the message. */
export const tokenRefusal = (what: string, { label }: KnownSecret, remedy: string, subject?: Subject): PipelineError =>
  new PipelineError({
    code: "secret_in_data",
    subject,
    message: `${what} holds ${label}, so it was not stored.`,
    remedy: `${remedy} If that secret is only a name or an id, say so in its name, as in secret("public_account_id").`,
  });

/** Throws if a value that is about to be stored holds a token. */
export function refuseTokens(value: unknown, what: string, remedy: string): void {
  const token = tokenIn(value);
  if (token) throw tokenRefusal(what, token, remedy);
}
