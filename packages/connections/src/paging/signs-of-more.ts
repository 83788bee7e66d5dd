import { plural } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import type { Page } from "./strategies.js";

/** Why an answer that lacks the declared token does not look like the only page. */
export interface SignOfMore {
  readonly evidence: string;
  readonly remedy: string;
  /** True if the page's size is the only sign. */
  readonly isOnlyFull?: boolean;
}

export interface Field {
  readonly path: string;
  /** Its name and its parent's, in lower case and without punctuation. */
  readonly name: string;
  readonly parent: string;
  readonly value: unknown;
}

// Whole names only: `nextSyncToken` and `next_billing_date` lead to no page.
const NEXT =
  /^(odata)?(next(page|records)?(cursor|token|url|uri|link|href|offset|id|key|marker)?|(next)?continuation(token)?)$/;
/** These may also name the present page, and so come with the last one too. */
const POSITION = /^(cursor|endcursor|after|scrollid|pagetoken|marker|bookmark|offset)$/;
const FLAG = /^((has)?more(records|results|items|pages)?|hasnext(page)?|istruncated)$/;
const SIZE = /^(limit|perpage|pagesize|pagelimit|maxresults)$/;
/** In an answer, these may count what came instead. */
const SIZE_PARAM = /^(count|size|first|top|take)$/;
export const TOTAL: RegExp = /^total(count|entries|items|records|results|size)?$/;
const MAX_DEPTH = 5;

export const plain = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, "");

/** Undefined if nothing in the page suggests another. `sizeParam` names the page size, where that was declared. */
export function signOfMore(page: Page, declared: string, sizeParam: string | undefined): SignOfMore | undefined {
  const { body, headers, params, records } = page;
  const fields = fieldsOf(body);
  const flags = fields.filter(({ name }) => FLAG.test(name));
  if (flags.some(({ value }) => value === false)) return undefined;

  const tokens = fields.filter(({ value }) => ["string", "number", "bigint"].includes(typeof value) && value);
  const next = tokens.find(({ name, parent }) => NEXT.test(name) || NEXT.test(parent));
  const total = fields.find(({ name }) => TOTAL.test(name))?.value;
  const isCounted = total === records.length;
  const size = sizeOf(params, sizeParam, fields);
  const isShort = records.length < (size ?? 1);
  const position = tokens.find(
    ({ name, parent, value }) =>
      (POSITION.test(name) || name === plain(declared.split(".").at(-1) ?? "")) &&
      // The cursors of both ends of a page, an offset and the caller's own parameter say only where this page is.
      !/^(cursors|prev|previous)$/.test(parent) &&
      !(name === "offset" && /^\d+$/.test(String(value))) &&
      !Object.values(params).includes(value),
  );
  const near = next ?? (isShort || isCounted ? undefined : position);
  if (near) {
    const isLink = /^(https?:\/\/|\/.*[?/])/.test(String(near.value));
    const remedy = isLink
      ? `Page with byNextUrl({ next: "${near.path}" }).`
      : `Give byCursor() { next: "${near.path}" }.`;
    return { evidence: `it has "${near.path}"`, remedy };
  }
  if (/\brel="?next\b/i.test(headers.link ?? ""))
    return { evidence: "its Link header leads to another page", remedy: "Page with byLinkHeader()." };
  const flag = flags.find(({ value }) => value === true);
  if (flag) return { evidence: `"${flag.path}" says that there is more`, remedy: "Check how the API pages." };
  if (records.length !== size || isCounted) return undefined;
  const evidence = `it is a full page of ${plural(size, "record")}`;
  return { evidence, remedy: "Check next, or give hasMore or total.", isOnlyFull: true };
}

/** What the answer says counts first, as the API may have capped the size that was asked for. */
function sizeOf(params: Page["params"], sizeParam: string | undefined, fields: readonly Field[]): number | undefined {
  const sizes = [
    ...fields.filter(({ name }) => SIZE.test(name)),
    { value: sizeParam === undefined ? undefined : params[sizeParam] },
    ...fieldsOf(params).filter(({ name }) => SIZE.test(name) || SIZE_PARAM.test(name)),
  ];
  return sizes.map(({ value }) => Number(value)).find((size) => size > 0);
}

/** Arrays are not entered, so no field of a record is among them. */
export function fieldsOf(value: unknown, above: readonly string[] = []): Field[] {
  if (!isRecord(value) || above.length === MAX_DEPTH) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    isRecord(inner)
      ? fieldsOf(inner, [...above, key])
      : { path: [...above, key].join("."), name: plain(key), parent: plain(above.at(-1) ?? ""), value: inner },
  );
}
