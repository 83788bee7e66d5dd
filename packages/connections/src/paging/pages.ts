import { hash } from "node:crypto";
import { didYouMean, listNames, messageOf, PipelineError, plural, preview } from "@segmentstream/errors";
import { toJsonText } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import { baseOf, pathBelow } from "../http/address.js";
import type { PageOptions, Query, RequestOptions } from "../http/client-types.js";
import { HttpError, misuse } from "../http/errors.js";
import type { Arrival, Sender } from "../http/sender.js";
import type { PageParams } from "./strategies.js";
import { valueAt } from "./value-at.js";

/** Fetches page after page. It fails rather than loop, or end quietly with some of the records. */
export async function* pages(sender: Sender, api: string, start: URL, asked: PageOptions): AsyncGenerator<unknown[]> {
  const { key, apis, paging } = sender.definition;
  const base = baseOf(apis[api] as string);
  const defaults = typeof paging === "function" ? paging(pathBelow(base, start) ?? "", api) : paging;
  const given = Object.fromEntries(Object.entries(asked).filter(([, value]) => value !== undefined));
  const {
    records: where = "",
    absentWhenEmpty = false,
    paginate,
    method: named,
    ...options
  }: PageOptions = { ...defaults, ...given };
  if (typeof paginate?.next !== "function") {
    throw misuse(
      key,
      "pages() does not know how this API pages.",
      "Give paginate, such as byCursor({ param, next }), or singlePage().",
    );
  }
  const bodyName = options.json !== undefined ? "json" : options.form && "form";
  const method = named ?? (bodyName ? "POST" : "GET");
  const part =
    paginate.in === "query" ? "query" : paginate.in === "body" ? (bodyName ?? "json") : (bodyName ?? "query");
  const own = { ...(part === "query" && Object.fromEntries(start.searchParams)), ...(options[part] as Query) };
  const unlessOwn = (params: PageParams = {}) =>
    Object.fromEntries(Object.entries(params).filter(([name]) => own[name] === undefined));
  const withParams = (params: PageParams): RequestOptions => ({
    ...options,
    [part]: { ...(options[part] as Query), ...unlessOwn(paginate.first), ...params },
  });

  const guard = new Repeats();
  let [url, request] = [start, withParams({})];
  let [number, seen, total] = [0, 0, Number.POSITIVE_INFINITY];
  const failure = (what: string, remedy: string, transient = false) =>
    new PipelineError({
      code: "paging_failed",
      subject: { connection: key },
      message: sender.redacted(
        `Connection "${key}", page ${number} of ${sender.label(method, start)}: ${what}${what.endsWith("?") ? "" : "."}`,
      ),
      remedy,
      transient,
    });

  const fetchPage = (): Promise<Arrival> =>
    sender.send(method, url, request).catch((error: unknown) => {
      const sent = request[part] as Query;
      const params = { ...(part === "query" && Object.fromEntries(url.searchParams)), ...sent };
      const smaller = error instanceof HttpError && paginate.shrink?.(error, params);
      if (!smaller) throw error;
      request = { ...request, [part]: { ...sent, ...smaller } };
      return fetchPage();
    });

  for (;;) {
    const { url: from, ...response } = await fetchPage();
    number++;
    const found = valueAt(response.body, where);
    // Once a page has shown the path to be right, one without it is an empty one.
    const isEmpty =
      found === null ||
      (found === undefined && (absentWhenEmpty || (number > 1 && isRecord(response.body) && !hasError(response.body))));
    if (!isEmpty && !Array.isArray(found))
      throw failure(noRecords(response.body, where, found), 'Say where the array is, as in { records: "data" }.');
    const records = isEmpty ? [] : (found as unknown[]);
    const page = { ...response, records, params: { ...own, ...(request[part] as Query) } };
    if (guard.isRepeatedPage(records))
      throw failure(
        "it has the same records as an earlier page",
        "Check the paging parameter's name: the API seems to ignore it.",
      );

    const next = await Promise.resolve()
      .then(() => paginate.next(page))
      .catch((error: unknown) => Promise.reject(failure(messageOf(error), "Correct the options of paginate.")));
    total = Math.min(total, paginate.total?.(page) ?? total);
    seen += records.length;
    if (records.length > 0) yield records;
    if (!next) break;

    if ("url" in next) {
      const link = sender.follow(next.url, from);
      if (!link) throw failure("its link to the next page is no URL", "Correct the options of paginate.");
      [url, request] = [link, { ...options, query: undefined }];
    } else request = withParams(next.params);
    if (guard.isRepeatedRequest("url" in next ? url.href : toJsonText(next.params))) {
      throw failure(
        "it leads to a page that was already fetched, so paging would never end",
        "Check the options of paginate.",
      );
    }
  }
  // A caller that began in the middle has asked for fewer.
  const beganLater = Object.keys(paginate.first ?? {}).some(
    (name) =>
      own[name] !== undefined &&
      /^[01]$/.test(String(paginate.first?.[name])) &&
      String(own[name]) !== String(paginate.first?.[name]),
  );
  if (Number.isFinite(total) && seen < total && !beganLater) {
    throw failure(
      `paging ended after ${plural(seen, "record")}, but the API counts ${total}`,
      "Check the options of paginate. If the API caps a search, ask for a narrower range.",
      true,
    );
  }
}

const hasError = (body: Record<string, unknown>): boolean =>
  Boolean(body.error) || (Array.isArray(body.errors) && body.errors.length > 0);

function noRecords(body: unknown, where: string, found: unknown): string {
  const fields = isRecord(body) ? Object.keys(body) : [];
  const has = fields.length > 0 ? `. Its fields are ${listNames(fields)}` : "";
  if (found === undefined) return `the answer has no "${where}"${has}${didYouMean(where, fields).replace(/^ /, ". ")}`;
  return where === ""
    ? `the answer is not an array${has}`
    : `"${where}" is ${isRecord(found) ? "an object" : preview(found)}, not an array`;
}

class Repeats {
  readonly #requests = new Set<string>();
  /** An API that ignores a parameter repeats the page before, and one that wraps around repeats the first. */
  readonly #pages: { length: number; ends: string }[] = [];

  isRepeatedRequest(request: string): boolean {
    const { size } = this.#requests;
    return this.#requests.add(hash("sha256", request, "base64").slice(0, 12)).size === size;
  }

  // Taken before the caller can change the records. Five of them stand for the page, which is cheap.
  isRepeatedPage(records: readonly unknown[]): boolean {
    const { length } = records;
    if (length === 0) return false;
    const ends = JSON.stringify(
      [0, 0.25, 0.5, 0.75, 1].map((share) => records[Math.floor(share * (length - 1))]),
      (_, value) => (typeof value === "bigint" ? String(value) : value),
    );
    const isRepeat = this.#pages.some((page) => page.length === length && page.ends === ends);
    this.#pages[Math.min(this.#pages.length, 1)] = { length, ends };
    return isRepeat;
  }
}
