import { isRecord } from "@segmentstream/schema/internal";
import type { HttpResponse } from "../http/client-types.js";

const FLAG = /^(ok|success|successful|accepted)$/i;
const ERRORS =
  /^(errors?|error_?(code|count)|partial_?failure_?error|failed|failures|rejected|num_?(errors|invalid_entries))$/i;

/** What shows that a success may not be one for every row. Only the top of a body counts, since the rest may echo the rows. */
export function signOfRefusal({ status, body }: HttpResponse<unknown>): string | undefined {
  if (status === 207) return "is HTTP 207";
  const fields = Array.isArray(body)
    ? body.filter((item) => isRecord(item) && item.success === false).flatMap(Object.entries)
    : Object.entries(isRecord(body) ? body : {});
  const [name] = fields.find(([name, value]) => reportsFailure(name, value)) ?? [];
  return name && `is HTTP ${status}, but its "${name}" reports a failure`;
}

function reportsFailure(name: string, value: unknown): boolean {
  if (FLAG.test(name)) return value === false;
  if (/^(status|result)$/i.test(name)) return typeof value === "string" && /^(error|fail|failure)$/i.test(value);
  if (!ERRORS.test(name) || value === null) return false;
  return typeof value === "object"
    ? Object.keys(value).length > 0
    : !/^(|0|false|none|ok|success)$/i.test(String(value));
}
