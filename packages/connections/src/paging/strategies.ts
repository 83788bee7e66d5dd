import { preview } from "@segmentstream/errors";
import type { HttpResponse } from "../http/client-types.js";
import type { HttpError } from "../http/errors.js";
import { checkCountPlace, countAt } from "./counts.js";
import { PagingProblem } from "./paging-problem.js";
import { signOfMore } from "./signs-of-more.js";
import { valueAt } from "./value-at.js";

export type PageParams = Readonly<Record<string, string | number | bigint>>;

/** A page that has come. */
export interface Page extends HttpResponse<unknown> {
  /** Counted from 1. */
  readonly number: number;
  readonly records: readonly unknown[];
  /** The parameters that it was asked for with, the caller's own among them. */
  readonly params: Readonly<Record<string, unknown>>;
}

/** How to get from one page to the next. Write your own for an API that none of the ready ones fits. */
export interface Paging {
  /** Sent from the first request on, unless the call gives its own. */
  readonly first?: PageParams;
  /** Where parameters go. Default: the body if the request has one, else the query. */
  readonly in?: "query" | "body" | undefined;
  /** Undefined after the last page. An error that it throws says what is wrong with the page. */
  next(page: Page): NextPage | undefined | Promise<NextPage | undefined>;
  /** How many records there are in all, if the page says. Ending with fewer is an error. */
  total?(page: Page): number | undefined;
  /** How many pages follow this one, if the page says. An empty page within that count is an error. */
  pagesAfter?(page: Page): number | undefined;
  /** The parameters with which to ask again for a page that was refused as too large. Undefined gives up. */
  shrink?(error: HttpError, params: Page["params"]): PageParams | undefined;
}

type NextPage = ({ readonly params: PageParams } | { readonly url: string }) & {
  /** True if the API has not said that there is more, so that an answer with nothing at `records` is the end. */
  readonly speculative?: boolean;
};

interface PagingOptions {
  /** The page size to ask for, such as `{ param: "limit", value: 100 }`. */
  readonly size?: { readonly param: string; readonly value: number };
  /** Where an answer has the number of all records: a dotted path, or `{ header }`. */
  readonly total?: string | { readonly header: string };
  readonly in?: "query" | "body";
}

interface NextOptions extends PagingOptions {
  /** Your word that the API leaves out its token or link only on the last page, however full that page looks. */
  readonly absentOnLastPage?: boolean;
}

function paging(options: PagingOptions, first: PageParams, next: Paging["next"]): Paging {
  const { size, total } = options;
  return {
    first: { ...(size && { [size.param]: size.value }), ...first },
    in: options.in,
    next(page) {
      checkCountPlace(page, "total", total);
      return next(page);
    },
    total: (page) => countAt(page, total),
  };
}

function tokenOf(value: unknown, where: string): string | number | bigint | undefined {
  if (value === null || value === undefined || value === "" || value === false) return undefined;
  if (typeof value === "string" || typeof value === "number" || typeof value === "bigint") return value;
  throw new Error(`"${where}" is ${preview(value)}, which cannot lead to the next page`);
}

/** Undefined if the API has no such flag, or leaves it out of an empty page. */
function flagAt({ body, records }: Page, hasMore: string | undefined): boolean | undefined {
  const flag = hasMore === undefined ? undefined : valueAt(body, hasMore);
  if (hasMore === undefined || typeof flag === "boolean") return flag as boolean | undefined;
  if (records.length === 0) return undefined;
  throw new Error(
    `"${hasMore}" is ${flag === undefined ? "not in the answer" : preview(flag)}, so it cannot tell whether there is more`,
  );
}

/** A wrong `next` looks like an only page, so a first answer that lacks it must show no sign of more. */
function checkOnlyPage(page: Page, options: NextOptions & { readonly next?: string }): void {
  const { next, size, total, absentOnLastPage } = options;
  if (page.number > 1 || absentOnLastPage || (next !== undefined && valueAt(page.body, next) !== undefined)) return;
  const count = countAt(page, total);
  const sign =
    count === undefined || count > page.records.length ? signOfMore(page, next ?? "", size?.param) : undefined;
  // The Link header has no name to misspell, so a full page alone says nothing against it.
  if (!sign || (next === undefined && sign.isOnlyFull)) return;
  throw new PagingProblem(
    `the answer has no ${next === undefined ? "Link header" : `"${next}"`}, but ${sign.evidence}`,
    `${sign.remedy} If this is the only page, give paginate { absentOnLastPage: true }.`,
  );
}

/**
 * Sends the token at `next` as `param`, until there is none or `hasMore` is false. A token that stays the same, as in a
 * scroll, is sent until a page is empty.
 */
export function byCursor(
  options: NextOptions & { readonly param: string; readonly next: string; readonly hasMore?: string },
): Paging {
  const { param, next, hasMore } = options;
  return paging(options, {}, (page) => {
    const [more, token] = [flagAt(page, hasMore), tokenOf(valueAt(page.body, next), next)];
    if (more && token === undefined)
      throw new Error(`"${hasMore}" says that there is more, but "${next}" has no token`);
    if (more && page.records.length === 0 && token === page.params[param])
      throw new Error(`"${hasMore}" says that there is more, but the page is empty and its token was already sent`);
    if (more === undefined) checkOnlyPage(page, options);
    return more === false || token === undefined ? undefined : { params: { [param]: token } };
  });
}

/** Sends the last record's `id` as `param`, until `hasMore` is false or a page is empty. */
export function byLastId(
  options: PagingOptions & { readonly param: string; readonly id?: string; readonly hasMore?: string },
): Paging {
  const { param, id = "id", hasMore } = options;
  return paging(options, {}, (page) => {
    const more = flagAt(page, hasMore);
    if (!(more ?? page.records.length > 0)) return undefined;
    const last = tokenOf(valueAt(page.records.at(-1), id), id);
    if (last === undefined) throw new Error(`there is more, but no last record with "${id}" to go on from`);
    if (last === page.params[param]) throw new Error(`it ends with the very record that "${param}" should have passed`);
    return { params: { [param]: last }, speculative: more === undefined };
  });
}

/** Counts `param` up from `start`, until `totalPages` is reached, or without it until a page is empty. */
export function byPage(
  options: PagingOptions & {
    readonly param?: string;
    readonly start?: number;
    readonly totalPages?: string;
    /** Your word that a page within `totalPages` can be empty, as where the API filters each page. */
    readonly allowEmptyPages?: boolean;
  } = {},
): Paging {
  const { param = "page", start = 1, totalPages, allowEmptyPages } = options;
  function pagesAfter(page: Page): number | undefined {
    const pages = countAt(page, totalPages);
    return pages === undefined ? undefined : pages - (Number(page.params[param]) - start + 1);
  }
  const numbered = paging(options, { [param]: start }, (page) => {
    checkCountPlace(page, "totalPages", totalPages);
    const after = pagesAfter(page);
    const isLast = after === undefined ? page.records.length === 0 : after <= 0;
    return isLast
      ? undefined
      : { params: { [param]: Number(page.params[param]) + 1 }, speculative: after === undefined };
  });
  return allowEmptyPages ? numbered : { ...numbered, pagesAfter };
}

/**
 * Moves `param` on by each page's records, until `total` is reached or a page is empty. A short page is not the end: an
 * API may cap the size.
 */
export function byOffset(options: PagingOptions & { readonly param?: string } = {}): Paging {
  const { param = "offset", total } = options;
  return paging(options, { [param]: 0 }, (page) => {
    const offset = Number(page.params[param]) + page.records.length;
    const count = countAt(page, total);
    const isLast = page.records.length === 0 || offset >= (count ?? Number.POSITIVE_INFINITY);
    return isLast ? undefined : { params: { [param]: offset }, speculative: count === undefined };
  });
}

/** Follows the address at `next`, until there is none. */
export function byNextUrl(options: NextOptions & { readonly next: string }): Paging {
  return paging(options, {}, (page) => {
    checkOnlyPage(page, options);
    const url = tokenOf(valueAt(page.body, options.next), options.next);
    return url === undefined ? undefined : { url: String(url) };
  });
}

/** Follows the `Link` header's `rel="next"`, until there is none. */
export function byLinkHeader(options: NextOptions = {}): Paging {
  return paging(options, {}, async (page) => {
    const { link } = page.headers;
    if (!link) checkOnlyPage(page, options);
    const { default: LinkHeader } = await import("http-link-header");
    // A link with an anchor is about something else.
    const next = link
      ? LinkHeader.parse(link)
          .rel("next")
          .find((found) => found.anchor === undefined)
      : undefined;
    return next && { url: next.uri };
  });
}

/** For an answer that is never paged. */
export const singlePage = (options: Pick<PagingOptions, "total"> = {}): Paging => paging(options, {}, () => undefined);
