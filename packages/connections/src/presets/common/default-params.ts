import { toJsonText } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import type { OutgoingRequest } from "../../define/definition.js";
import { encodeQuery, withQuery } from "../../http/address.js";
import { jsonIn } from "../../http/classify-answer.js";

// Many lists leave records out unless they are asked for them. These functions make the rewrites that ask.

export type Params = Readonly<Record<string, unknown>>;

/** A rewrite that adds parameters to the GETs whose path matches, unless the call gives its own. */
export const withDefaults =
  (path: RegExp, defaults: Params) =>
  (request: OutgoingRequest): OutgoingRequest => {
    if (request.method !== "GET" || !path.test(request.url.pathname)) return request;
    const missing = Object.entries(defaults).filter(([name]) => !request.url.searchParams.has(name));
    return withParams(request, Object.fromEntries(missing));
  };

/** Those of the query and of the body. */
export const paramsOf = (request: OutgoingRequest): Params => ({
  ...Object.fromEntries(request.url.searchParams),
  ...bodyParamsOf(request),
});

/** Sets each parameter in the body if it is there already, and else in the query. */
export function withParams(request: OutgoingRequest, params: Params): OutgoingRequest {
  const own = bodyParamsOf(request);
  const inBody = Object.entries(params).filter(([name]) => name in own);
  const inQuery = Object.entries(params).filter(([name]) => !(name in own));
  const url = withQuery(request.url, asText(inQuery));
  if (inBody.length === 0) return { ...request, url };
  if (!isForm(request)) return { ...request, url, body: toJsonText({ ...own, ...Object.fromEntries(inBody) }) };
  const kept = [...new URLSearchParams(String(request.body))].filter(([name]) => !(name in params));
  const pairs = [...kept, ...inBody].map((pair) => encodeQuery(asText([pair])));
  return { ...request, url, body: pairs.join("&") };
}

/** Adds to the caller's list of filters. Text is not parsed, as an API may take more than strict JSON. */
export function withFilter(filters: unknown, filter: object): unknown {
  if (Array.isArray(filters)) return [filter, ...filters];
  const text = String(filters ?? "").trim();
  return /^(\[\s*\])?$/.test(text) ? [filter] : text.replace(/^\[/, () => `[${toJsonText(filter)},`);
}

export const textOf = (value: unknown): string => (typeof value === "string" ? value : toJsonText(value ?? null));

const asText = (params: readonly (readonly [string, unknown])[]): Record<string, string> =>
  Object.fromEntries(params.map(([name, value]) => [name, textOf(value)]));

const isForm = ({ headers }: OutgoingRequest): boolean => /urlencoded/.test(headers["content-type"] ?? "");

function bodyParamsOf(request: OutgoingRequest): Params {
  if (typeof request.body !== "string") return {};
  const params = isForm(request) ? Object.fromEntries(new URLSearchParams(request.body)) : jsonIn(request.body);
  return isRecord(params) ? params : {};
}
