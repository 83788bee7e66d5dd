import { messageOf, PipelineError } from "@segmentstream/errors";
import { toJsonText } from "@segmentstream/schema";
import { baseOf, pathBelow } from "../http/address.js";
import type { HttpResponse, PageOptions, Query, RequestOptions } from "../http/client-types.js";
import { HttpError, misuse } from "../http/errors.js";
import type { Reply } from "../http/read-answer.js";
import type { Arrival, Sender } from "../http/sender.js";
import { PagingProblem } from "./paging-problem.js";
import { type Expectation, incompleteness, recordsIn, whyNoRecords } from "./records.js";
import { Repeats } from "./repeats.js";
import type { Page, PageParams } from "./strategies.js";
import { Tally } from "./tally.js";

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

  const beganLater = Object.keys(paginate.first ?? {}).some(
    (name) =>
      own[name] !== undefined &&
      /^[01]$/.test(String(paginate.first?.[name])) &&
      String(own[name]) !== String(paginate.first?.[name]),
  );

  const guard = new Repeats();
  let expected: Expectation = { where, absentWhenEmpty, page: "first" };
  /** What asked for the present page, and whether the same asked for the page before. */
  let last: { readonly key: string; readonly isScroll: boolean } | undefined;
  let [url, request] = [start, withParams({})];
  let number = 1;
  const tally = new Tally(paginate, beganLater);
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

  const pageOf = ({ status, headers, body }: HttpResponse<unknown>): Page | undefined => {
    const records = recordsIn(body, expected);
    return records && { status, headers, body, number, records, params: { ...own, ...(request[part] as Query) } };
  };
  const check = (reply: Reply) => {
    const page = pageOf(reply);
    return incompleteness(reply, expected) ?? (page && tally.incompleteness(page));
  };
  const fetchPage = (): Promise<Arrival> =>
    sender.send(method, url, request, check).catch((error: unknown) => {
      const sent = request[part] as Query;
      const params = { ...(part === "query" && Object.fromEntries(url.searchParams)), ...sent };
      const smaller = error instanceof HttpError && paginate.shrink?.(error, params);
      if (!smaller) throw error;
      request = { ...request, [part]: { ...sent, ...smaller } };
      return fetchPage();
    });

  for (; ; number++) {
    const { url: from, followsLostAnswer, ...response } = await fetchPage();
    const page = pageOf(response);
    if (!page) throw failure(whyNoRecords(response.body, where), 'Say where the array is, as in { records: "data" }.');
    const records = page.records as unknown[];
    const repeated = () =>
      failure(
        "it has the same records as an earlier page",
        "Check the paging parameter's name: the API seems to ignore it.",
      );
    if (guard.isRepeatedPage(records)) throw repeated();

    const next = await Promise.resolve()
      .then(() => paginate.next(page))
      .catch((error: unknown) => {
        throw failure(
          messageOf(error),
          error instanceof PagingProblem ? error.remedy : "Correct the options of paginate.",
        );
      });
    tally.add(page);

    if (next && "url" in next) {
      const link = sender.follow(next.url, from);
      if (!link) throw failure("its link to the next page is no URL", "Correct the options of paginate.");
      [url, request] = [link, { ...options, query: undefined }];
    } else if (next) request = withParams(next.params);
    const nextKey = next && ("url" in next ? url.href : toJsonText(next.params));

    // In a scroll the server keeps the position, so the same request gives the next page, and a retry skips one.
    const isScroll = nextKey !== undefined && nextKey === last?.key;
    if (isScroll && guard.isRepeatedScroll(records)) throw repeated();
    if ((isScroll || last?.isScroll) && followsLostAnswer && !tally.isCounted) {
      throw failure(
        "an answer was lost during a scroll, so the API may have moved past some records",
        "Run it again. If the API counts its records, give paginate a total, which shows whether any are missing.",
        true,
      );
    }
    const isLast = nextKey === undefined || (isScroll && records.length === 0);
    // Only now, since the caller may change the records.
    if (records.length > 0) yield records;
    if (isLast) break;

    if (!isScroll && guard.isRepeatedRequest(nextKey)) {
      throw failure(
        "it leads to a page that was already fetched, so paging would never end",
        "Check the options of paginate.",
      );
    }
    last = { key: nextKey, isScroll };
    const isPromised = !next?.speculative || tally.isShort;
    expected = { ...expected, page: isPromised ? "promised" : "speculative" };
  }
  if (tally.isShort) throw failure(tally.shortfall.what, tally.shortfall.remedy, true);
}
