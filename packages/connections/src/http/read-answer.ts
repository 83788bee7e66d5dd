import type { Redactor } from "@segmentstream/schema/internal";
import type { Definition } from "../define/definition.js";
import type { HttpResponse, RequestOptions } from "./client-types.js";
import { misuse } from "./errors.js";
import type { Failure } from "./failure.js";
import { jsonIn, NOT_JSON, verdictOn } from "./judge.js";
import type { Answer } from "./transport.js";

/** A success, or with a `location` a redirect. */
export type Reply = HttpResponse<unknown> & { readonly location: string | undefined };

interface Reading extends Pick<Definition, "key" | "interpret">, Pick<RequestOptions, "as"> {
  /** Names the request. */
  label(): string;
  readonly redactor: Redactor;
  /** Called if a success held one of the connection's secrets. */
  onRedacted(): void;
}

/** Decodes an answer, takes the secrets out of it, and judges it. */
export function readAnswer(
  { status, headers: rawHeaders, bytes }: Answer,
  { key, interpret, as = "json", label, redactor, onRedacted }: Reading,
): Reply | Failure {
  const headers = Object.fromEntries(Object.entries(rawHeaders).map(([name, value]) => [name, redactor.data(value)]));
  if ([301, 302, 303, 307, 308].includes(status) && rawHeaders.location)
    return { status, headers, body: null, location: rawHeaders.location };

  const isJson = as === "json" || status >= 400 || /json/.test(headers["content-type"] ?? "");
  const decoded = isJson || as === "text" ? decode(bytes, headers["content-type"], status < 400 && as !== "bytes") : "";
  const text = redactor.data(decoded ?? "");
  const json = isJson && decoded !== undefined ? jsonIn(text) : NOT_JSON;
  const response = { status, headers, body: json === NOT_JSON ? text : json };
  const verdict = verdictOn({ interpret }, response);
  if (verdict) return { ...verdict, response: { ...response, text } };
  if (decoded === undefined || (as === "json" && json === NOT_JSON)) {
    const found =
      decoded === undefined
        ? "text in the encoding that it names"
        : `JSON: ${JSON.stringify(redactor.message(text).slice(0, 80))}`;
    const message = `${label()} answered HTTP ${status} with something that is not ${found}.`;
    throw misuse(key, message, 'Check the address, or ask for { as: "text" } or { as: "bytes" }.', "invalid_response");
  }
  if (text !== decoded) onRedacted();
  return { status, headers, body: as === "json" ? json : as === "text" ? text : bytes, location: undefined };
}

/** Undefined if it must be exact and is not. */
function decode(bytes: Buffer, contentType: string | undefined, isStrict: boolean): string | undefined {
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType ?? "")?.[1], { fatal: isStrict }).decode(bytes);
  } catch {
    return isStrict ? undefined : bytes.toString();
  }
}
