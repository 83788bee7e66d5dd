import { redact } from "@segmentstream/errors";
import { parseJson } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import type { Definition, Verdict } from "../define/definition.js";
import type { HttpResponse } from "./client-types.js";
import { retryAfterOf } from "./retry-after.js";

export const NOT_JSON: unique symbol = Symbol("not JSON");

export function jsonIn(text: string): unknown {
  try {
    return text.trim() === "" ? null : parseJson(text);
  } catch {
    return NOT_JSON;
  }
}

/** Undefined if the answer is a success or a redirect. */
export function verdictOn(
  { interpret }: Pick<Definition, "interpret">,
  response: HttpResponse<unknown>,
): (Verdict & { waitMs?: number | undefined }) | undefined {
  const { status, headers, body } = response;
  const byStatus =
    status === 429
      ? "throttled"
      : status === 401
        ? "unauthorized"
        : status === 408 || (status >= 500 && status !== 501)
          ? "failed"
          : "refused";
  const verdict: Verdict | undefined = interpret?.(response) ?? (status >= 400 ? { kind: byStatus } : undefined);
  if (!verdict) return undefined;
  const waitMs =
    verdict.kind === "throttled" && Number.isFinite(verdict.waitMs)
      ? Math.max(0, verdict.waitMs as number)
      : retryAfterOf(headers);
  return { ...verdict, waitMs, message: verdict.message ?? explanationIn(body) };
}

/** What an API says is wrong, from where most of them put it. */
export function explanationIn(body: unknown): string | undefined {
  // Redacted first, since a secret may hold what looks like a tag.
  if (typeof body === "string")
    return (
      redact(body)
        .replace(/<[^<>]*>/g, " ")
        .trim() || undefined
    );
  if (Array.isArray(body)) return explanationIn(body[0]);
  if (!isRecord(body)) return undefined;
  const said = ["error_description", "message", "Message", "detail", "description", "error", "errors"]
    .map((name) => explanationIn(body[name]))
    .find(Boolean);
  return said ?? JSON.stringify(body, (_, value) => (typeof value === "bigint" ? String(value) : value));
}

const REFERENCES = [
  "request-id",
  "x-request-id",
  "x-vercel-id",
  "x-li-uuid",
  "x-fb-trace-id",
  "x-hubspot-correlation-id",
  "xero-correlation-id",
  "x-transaction-id",
  "x-tt-logid",
  "x-trace-id",
  "x-correlation-id",
];

export const requestIdIn = (headers: Readonly<Record<string, string>>): string | undefined =>
  REFERENCES.map((name) => headers[name]).find(Boolean);
