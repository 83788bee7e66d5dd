import { messageOf, PipelineError, preview } from "@segmentstream/errors";
import { bytesAsText, mapLeaves } from "@segmentstream/schema/internal";
import { escaped } from "../http/address.js";
import type { HttpClient } from "../http/client-types.js";
import type { ApiRequest, ApiSend } from "./to-api-types.js";

const PLACEHOLDER = /\{([^{}]+)\}/g;

export const placeholdersIn = (path: unknown): string[] =>
  typeof path === "string" ? [...path.matchAll(PLACEHOLDER)].map(([, name]) => name as string) : [];

/** A batch could not be made into a body, so nothing of it was sent. */
export class BodyError extends Error {}

/** A body with no bigint is written several times faster, and most have the same digits as a number. */
function forJson(leaf: unknown): unknown {
  if (typeof leaf !== "bigint") return bytesAsText(leaf);
  const number = Number(leaf);
  return Number.isSafeInteger(number) ? number : leaf;
}

function filled(path: string, params: Readonly<Record<string, unknown>>): string {
  return path.replace(PLACEHOLDER, (_, name: string) => {
    const value = params[name];
    // Each of these would make it the path of another resource.
    if (typeof value !== "object" && !/^\.{0,2}$/.test(String(value))) return escaped(String(value));
    throw new PipelineError({
      code: "invalid_option",
      subject: { param: name },
      message: `The parameter "${name}" is ${preview(value)}, which cannot stand in the path "${path}".`,
      remedy: "Give it a value such as an id.",
    });
  });
}

/** The function that a declared request stands for. */
export function sendingBy<Row>(request: ApiRequest<Row>, idempotent: boolean | undefined): ApiSend<Row, HttpClient> {
  const { path, method = "POST", headers, as, body = (rows) => rows } = request;
  return async (rows, { client, ...context }) => {
    const address = filled(path, context.params);
    let json: unknown;
    try {
      json = mapLeaves(await body(rows, context), forJson);
    } catch (cause) {
      // No row is to blame for a parameter that is not listed.
      if (PipelineError.is(cause) && cause.code === "invalid_option") throw cause;
      throw new BodyError(`body() threw: ${messageOf(cause)}`, { cause });
    }
    if (json === undefined)
      throw new PipelineError({
        code: "invalid_option",
        message: "The body() of toApi() gave nothing.",
        remedy: "Return what is to be sent. An arrow function needs parentheses around an object.",
      });
    const answer = await client.request(method, address, { json, headers, as, idempotent });
    // Giving nothing would count as accepting every row.
    return request.results ? (request.results(answer, rows) ?? []) : undefined;
  };
}
