import { describe, expect, test } from "vitest";
import {
  apiKey,
  byCursor,
  byLastId,
  byLinkHeader,
  byNextUrl,
  byOffset,
  byPage,
  connect,
  type PageOptions,
  type Paging,
  singlePage,
} from "../src/index.js";
import { all, type Reply, serve } from "./support.js";

/** Gives the replies in turn, and the last one from then on. */
async function pull(replies: readonly Reply[] | ((count: number) => Reply), options: PageOptions) {
  const { origin, received } = await serve((_, count) =>
    typeof replies === "function" ? replies(count) : (replies[count - 1] ?? replies.at(-1)),
  );
  const client = await connect(apiKey("crm").api(origin).retry({ attempts: 3, backoff: "1ms" }));
  const outcome = await all(client.pages("items", { records: "data", ...options })).catch((error: unknown) => error);
  return { outcome, requests: received.length };
}

const refusal = (message: string, remedy = "") => ({
  code: "paging_failed",
  message: expect.stringContaining(message),
  remedy: expect.stringContaining(remedy),
});

const [a, b] = [{ id: "a" }, { id: "b" }];
const cursor = byCursor({ param: "after", next: "next" });
const BLANK = { text: "" };
const NO_CONTENT = { status: 204, text: "" };

describe("an answer that has lost its records", () => {
  const headers = { link: '</items?page=2>; rel="next"' };
  const FIRST = { headers, json: { data: [a], next: "t", url: "/items?page=2", more: true, pages: 2, total: 2 } };
  const LAST = { json: { data: [b], more: false, pages: 2, total: 2 } };
  const PROMISING = Object.entries<Paging>({
    cursor,
    "last id and a flag": byLastId({ param: "after", hasMore: "more" }),
    "page and a count": byPage({ totalPages: "pages" }),
    "offset and a total": byOffset({ total: "total" }),
    "next URL": byNextUrl({ next: "url" }),
    "Link header": byLinkHeader(),
    "own function": { next: ({ number }) => (number === 1 ? { params: { page: 2 } } : undefined) },
  });
  const SPECULATIVE = Object.entries({ "last id": byLastId({ param: "after" }), page: byPage(), offset: byOffset() });

  test.each(PROMISING)("by %s is tried again, and then fails", async (_, paginate) => {
    for (const lost of [BLANK, NO_CONTENT, { json: {} }, { json: { data: null } }, { text: "null" }]) {
      expect(await pull([FIRST, lost, LAST], { paginate })).toEqual({ outcome: [a, b], requests: 3 });
      expect(await pull([FIRST, lost], { paginate })).toMatchObject({
        outcome: { ...refusal("3 tries"), transient: true },
        requests: 4,
      });
    }
  });

  test.each(SPECULATIVE)("by %s is the end, unless it has no body or reports an error", async (_, paginate) => {
    for (const end of [NO_CONTENT, { json: {} }, { json: { data: null } }])
      expect(await pull([FIRST, end], { paginate })).toEqual({ outcome: [a], requests: 2 });
    expect((await pull([FIRST, BLANK], { paginate })).outcome).toMatchObject(refusal("no body"));
    const failed = { json: { data: null, errors: [{ message: "Busy" }] } };
    expect((await pull([FIRST, failed], { paginate })).outcome).toMatchObject(refusal("Busy"));
  });

  test.each<PageOptions>([{}, { absentWhenEmpty: true }, { records: "" }, { json: { q: "x" } }])(
    "fails on the first page too, with %j",
    async (options) => {
      const paginate = singlePage();
      expect(await pull([BLANK], { paginate, ...options })).toMatchObject({ outcome: refusal("no body"), requests: 3 });
    },
  );

  test("is not sent again if the call says that it may not be", async () => {
    expect((await pull([BLANK], { paginate: cursor, json: {}, idempotent: false })).requests).toBe(1);
  });

  test.each([NO_CONTENT, { json: { data: [] } }, { json: { data: null } }])(
    "is not an empty list: %j",
    async (reply) => {
      expect(await pull([reply], { paginate: cursor })).toEqual({ outcome: [], requests: 1 });
    },
  );

  test("is an empty page under absentWhenEmpty, which the error offers, unless it reports an error", async () => {
    const replies = [FIRST, { json: {} }];
    expect((await pull(replies, { paginate: cursor })).outcome).toMatchObject(
      refusal("promised more", "absentWhenEmpty: true"),
    );
    const options = { paginate: cursor, absentWhenEmpty: true };
    expect((await pull(replies, options)).outcome).toEqual([a]);
    expect((await pull([{ json: { error: "Busy" } }], options)).outcome).toMatchObject(refusal("Busy"));
  });
});

describe("an empty page that the answers contradict", () => {
  const page = (data: object[], fields: object = {}) => ({ json: { data, ...fields } });
  const many = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => ({ id: from + index }));
  const [numbered, counted] = [byPage({ totalPages: "pages" }), byOffset({ total: "total" })];
  const FIRST = page([a], { next: "t", pages: 2, total: 2 });

  test.each<[string, Paging, object]>([
    ["Busy", cursor, { errors: [{ message: "Busy" }] }],
    ["Busy", cursor, { error: "Busy" }],
    ["Busy", byOffset(), { errors: { message: "Busy" } }],
    ["fell from 2 to 0", counted, { total: 0 }],
    ["fell from 2 to 0", byCursor({ param: "after", next: "next", total: "total" }), { total: 0 }],
    ["count of pages", numbered, { pages: 2 }],
    ["count of pages", numbered, { pages: 0 }],
    ["count of pages", numbered, {}],
  ])("is tried again, and then fails: %s %#", async (message, paginate, fields) => {
    const rest = [page([b], { pages: 2, total: 2 }), page([])];
    expect((await pull([FIRST, page([], fields), ...rest], { paginate })).outcome).toEqual([a, b]);
    expect(await pull([FIRST, page([], fields)], { paginate })).toMatchObject({
      outcome: { ...refusal(message), transient: true },
      requests: 4,
    });
  });

  test.each([{ errors: [] }, { error: null }, { error: {} }, { error: "OK" }, { error: { code: "ok", log_id: "x" } }])(
    "is the end beside %j",
    async (fields) => expect((await pull([FIRST, page([], fields)], { paginate: cursor })).outcome).toEqual([a]),
  );

  test("is the end once a few records, or the last page, have been deleted", async () => {
    const first = page(many(0, 10), { total: 12, pages: 2 });
    for (const paginate of [counted, numbered])
      expect((await pull([first, page([], { total: 10, pages: 1 })], { paginate })).outcome).toEqual(many(0, 10));
    expect((await pull([page([], { pages: 1 })], { paginate: numbered })).outcome).toEqual([]);
  });

  test("is passed under allowEmptyPages, which the error offers", async () => {
    const replies = (count: number) => page([[a], [], [b]][count - 1] ?? [], { pages: 3 });
    expect((await pull([replies(1), replies(2)], { paginate: numbered })).outcome).toMatchObject(
      refusal("empty", "allowEmptyPages: true"),
    );
    expect((await pull([replies(2)], { paginate: numbered })).outcome).toMatchObject(refusal("2 pages after it"));
    const paginate = byPage({ totalPages: "pages", allowEmptyPages: true });
    expect((await pull(replies, { paginate })).outcome).toEqual([a, b]);
  });

  test("a count that collapses on a page with records is not believed", async () => {
    const replies = [page(many(0, 10), { total: 45, pages: 5 }), page(many(10, 12), { total: 12, pages: 2 })];
    expect((await pull(replies, { paginate: counted })).outcome).toMatchObject(refusal("counts 45", "drop total"));
    expect((await pull(replies, { paginate: numbered })).outcome).toMatchObject(refusal("fell by 3"));
    const paginate = byCursor({ param: "after", next: "next", total: "total" });
    expect((await pull([FIRST, page([b], { total: 0 })], { paginate })).outcome).toEqual([a, b]);
  });

  test("records that come twice do not count toward the total", async () => {
    const moved = (total: number, rest: object[][]) => [
      page(many(0, 10), { total: 25 }),
      ...rest.map((data) => page(data, { total })),
    ];
    expect((await pull(moved(25, [many(7, 17), many(20, 25)]), { paginate: counted })).outcome).toMatchObject({
      ...refusal("22 records, but the API counts 25. 3 records came twice", "order"),
      transient: true,
    });
    const grown = await pull(moved(28, [many(7, 17), many(17, 25)]), { paginate: counted });
    expect(grown.outcome).toEqual([...many(0, 10), ...many(7, 25)]);

    const invoices = many(0, 10).map(({ id }) => ({ InvoiceID: id }));
    const replies = [invoices, invoices.slice(9)].map((data) => page(data, { total: 11 }));
    expect((await pull(replies, { paginate: counted })).outcome).toMatchObject(refusal("came twice"));
  });

  test.each([
    [{ clicks: 1 }, { clicks: 0 }],
    [{ campaign_id: 1 }, { campaign_id: 2 }],
    [a, a],
  ])("equal rows that no id tells apart all count: %j", async (one, other) => {
    const replies = [page([one, other], { total: 3 }), page([other], { total: 3 })];
    expect((await pull(replies, { paginate: counted })).outcome).toEqual([one, other, other]);
  });
});

describe("a first answer that lacks its count", () => {
  const first = async (paginate: Paging, fields: object, headers = {}) =>
    (await pull([{ headers, json: { data: [a], ...fields } }, { json: { data: [] } }], { paginate })).outcome;

  test.each<[Paging, object, string]>([
    [byOffset({ total: "totl" }), { total: 25 }, '{ total: "total" }'],
    [byOffset({ total: "total" }), { meta: { total_count: 25 } }, '{ total: "meta.total_count" }'],
    [byOffset({ total: "total" }), { count: 25 }, '{ total: "count" }'],
    [singlePage({ total: "total" }), { total: { value: 25 } }, '{ total: "total.value" }'],
    [byPage({ totalPages: "pages" }), { page: 1, total_pages: 3 }, '{ totalPages: "total_pages" }'],
    [byPage({ total: { header: "X-Total" } }), {}, '{ total: { header: "x-total-count" } }'],
  ])("fails beside one like it: %#", async (paginate, fields, remedy) => {
    expect(await first(paginate, fields, { "x-total-count": "25" })).toMatchObject(refusal("no count", remedy));
  });

  test.each([{}, { page: 1, per_page: 10, count: 1 }, { total: null, pages: null, total_count: 9 }])(
    "loads beside %j",
    async (fields) => expect(await first(byPage({ total: "total", totalPages: "pages" }), fields)).toEqual([a]),
  );
});

describe("a first answer that lacks next", () => {
  const size = { param: "n", value: 2 };
  const first = (fields: object, options: object = {}, headers = {}) =>
    pull([{ headers, json: { data: [a, b], ...fields } }], {
      paginate: byCursor({ param: "after", next: "meta.next", ...options }),
    });

  test.each<[object, string, string]>([
    [{ meta: { next_cursor: "t" } }, '"meta.next_cursor"', '{ next: "meta.next_cursor" }'],
    [{ nextPageToken: "t" }, '"nextPageToken"', "byCursor"],
    [{ next_page: 2 }, '"next_page"', "byCursor"],
    [{ paging: { next: { after: "t" } } }, '"paging.next.after"', "byCursor"],
    [{ cursor: "t" }, '"cursor"', "byCursor"],
    [{ offset: "itr/rec" }, '"offset"', "byCursor"],
    [{ "@odata.nextLink": "https://crm.example/items?skip=2" }, '"@odata.nextLink"', "byNextUrl"],
    [{ has_more: true }, '"has_more" says', "absentOnLastPage"],
    [{ per_page: 2 }, "full page of 2", "absentOnLastPage"],
  ])("fails beside %j", async (fields, message, remedy) => {
    expect((await first(fields)).outcome).toMatchObject(refusal(message, remedy));
    expect((await first(fields, { absentOnLastPage: true })).outcome).toEqual([a, b]);
  });

  test.each([
    {},
    { meta: { next: null } },
    { meta: { next_cursor: null, prev_cursor: "t" } },
    { nextSyncToken: "t", next_billing_date: "2027-01-01" },
    { paging: { cursors: { before: "s", after: "t" } } },
    { pageInfo: { endCursor: "t", hasNextPage: false } },
    { cursor: "t", limit: 50 },
    { offset: 20 },
    { limit: 2, total: 2 },
    { count: 2 },
    { data: [{ id: "a", next: "t" }] },
  ])("is the only page beside %j", async (fields) => {
    expect((await first(fields)).outcome).toEqual("data" in fields ? fields.data : [a, b]);
  });

  test("fails if it is as large as was asked for, unless hasMore or total clears it", async () => {
    expect((await first({}, { size })).outcome).toMatchObject(refusal("full page"));
    expect((await pull([{ json: { data: [a, b] } }], { paginate: cursor, query: { limit: 2 } })).outcome).toMatchObject(
      refusal("full page"),
    );
    expect((await first({}, { size: { ...size, value: 3 } })).outcome).toEqual([a, b]);
    expect((await first({ go: false }, { size, hasMore: "go" })).outcome).toEqual([a, b]);
    expect((await first({ all: 2 }, { size, total: "all" })).outcome).toEqual([a, b]);
  });

  test("fails beside a Link header", async () => {
    const { outcome } = await first({}, {}, { link: '</items?page=2>; rel="next"' });
    expect(outcome).toMatchObject(refusal("Link header", "byLinkHeader()"));
  });

  test.each([byNextUrl({ next: "next_url" }), byLinkHeader()])("fails when paging by links too", async (paginate) => {
    const { outcome } = await pull([{ json: { data: [a], links: { next: "/items?page=2" } } }], { paginate });
    expect(outcome).toMatchObject(refusal('"links.next"', "byNextUrl"));
  });

  test("may be full if there is no path to misspell, and so may a later one", async () => {
    const full = { json: { data: [a, b] } };
    expect((await pull([full], { paginate: byLinkHeader({ size }) })).outcome).toEqual([a, b]);
    const paginate = byCursor({ param: "after", next: "next", size });
    expect((await pull([{ json: { data: [1, 2], next: "t" } }, full], { paginate })).outcome).toEqual([1, 2, a, b]);
  });
});

test("an empty page with a token is not the end for lack of hasMore", async () => {
  const paginate = byCursor({ param: "after", next: "next", hasMore: "more" });
  expect(
    (await pull([{ json: { data: [], next: "t" } }, { json: { data: [a], more: false } }], { paginate })).outcome,
  ).toEqual([a]);
});

describe("a scroll", () => {
  const page = (data: unknown[], more?: boolean) => ({
    headers: { link: '</items?scroll=s>; rel="next"' },
    json: { data, next: "s", url: "/items?scroll=s", total: 4, more },
  });
  const PAGES = [page([1]), page([2]), page([3]), page([4]), page([])];

  test.each([cursor, byNextUrl({ next: "url" }), byLinkHeader()])("goes on until a page is empty", async (paginate) => {
    expect(await pull(PAGES, { paginate })).toEqual({ outcome: [1, 2, 3, 4], requests: 5 });
  });

  test.each<[string, (count: number) => unknown[]]>([
    ["one page", () => [a]],
    ["a later cycle of pages", (count) => [count < 3 ? -count : count % 3]],
    ["a page whose records differ only in a timestamp", (count) => [{ ...a, at: count }]],
    ["the same with another name for the id", (count) => [{ userId: 1, at: count }]],
  ])("fails when it repeats %s", async (_, recordsOf) => {
    const { outcome } = await pull((count) => page(recordsOf(count)), { paginate: cursor });
    expect(outcome).toMatchObject(refusal("same records"));
  });

  test("may have many records of one id", async () => {
    const ofDays = (day: number) =>
      page(
        day > 3
          ? []
          : [
              { ...a, day },
              { ...a, day: -day },
            ],
      );
    expect((await pull(ofDays, { paginate: cursor })).outcome).toHaveLength(6);
  });

  test("fails on an empty page that says there is more", async () => {
    const paginate = byCursor({ param: "after", next: "next", hasMore: "more" });
    expect((await pull([page([1], true), page([], true)], { paginate })).outcome).toMatchObject(
      refusal("already sent"),
    );
  });

  test.each([1, 2, 3])("fails if the answer after page %i is lost, since the retry skips it", async (at) => {
    for (const lost of [BLANK, { status: 502 }]) {
      const { outcome } = await pull(PAGES.with(at, lost as never), { paginate: cursor });
      expect(outcome).toMatchObject({ ...refusal("lost during a scroll", "total"), transient: true });
    }
  });

  test("outlasts throttling, and a fault if its total shows that nothing was skipped", async () => {
    const delayedBy = (status: number) => [...PAGES.slice(0, 2), { status }, ...PAGES.slice(2)];
    expect((await pull(delayedBy(429), { paginate: cursor })).outcome).toEqual([1, 2, 3, 4]);
    const paginate = byCursor({ param: "after", next: "next", total: "total" });
    expect((await pull(delayedBy(503), { paginate })).outcome).toEqual([1, 2, 3, 4]);
    expect((await pull(PAGES.with(2, BLANK as never), { paginate })).outcome).toMatchObject(refusal("counts 4"));
  });

  test("is not what a last id that stays the same means", async () => {
    const { outcome } = await pull((count) => page([{ key: "k", at: count }]), {
      paginate: byLastId({ param: "after", id: "key" }),
    });
    expect(outcome).toMatchObject(refusal("should have passed"));
  });
});
