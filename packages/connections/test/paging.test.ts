import fc from "fast-check";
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
  singlePage,
} from "../src/index.js";
import { all, type Received, type Reply, serve } from "./support.js";

async function pull(handle: (request: Received, count: number) => Reply, options: PageOptions): Promise<unknown[]> {
  const { origin, close } = await serve(handle);
  return all(
    (await connect(apiKey("crm").api(origin).retry({ attempts: 2, backoff: "1ms" }))).pages("items", {
      records: "data",
      ...options,
    }),
  ).finally(close);
}

const STRATEGIES = {
  cursor: byCursor({ param: "from", next: "meta.next" }),
  "last id": byLastId({ param: "after" }),
  "last id and a flag": byLastId({ param: "after", hasMore: "more" }),
  page: byPage(),
  "page and a count": byPage({ totalPages: "pages" }),
  offset: byOffset({ param: "from", size: { param: "limit", value: 1000 } }),
  "offset and a total": byOffset({ param: "from", total: { header: "X-Total" } }),
  "next URL": byNextUrl({ next: "@odata.nextLink" }),
  "Link header": byLinkHeader(),
};

test.each(Object.entries(STRATEGIES))(
  "paging by %s gives each record once, whatever size the API caps pages at",
  async (_, paginate) => {
    const property = fc.asyncProperty(fc.nat(9), fc.integer({ min: 1, max: 4 }), async (total, size) => {
      const items = Array.from({ length: total }, (_, id) => ({ id }));
      const found = await pull(
        ({ url: { searchParams: asked } }) => {
          const from = asked.has("page")
            ? (Number(asked.get("page")) - 1) * size
            : asked.has("after")
              ? Number(asked.get("after")) + 1
              : Number(asked.get("from"));
          const next = from + size < total ? from + size : null;
          const link = next && `/items?from=${next}`;
          return {
            headers: {
              "x-total": String(total),
              link: `</items>; rel="first"${link ? `, <${link}>; rel="next"` : ""}`,
            },
            json: {
              data: items.slice(from, from + size),
              meta: { next },
              more: next !== null,
              pages: Math.ceil(total / size),
              "@odata.nextLink": link,
            },
          };
        },
        { paginate },
      );
      expect(found).toEqual(items);
    });
    await fc.assert(property, {
      seed: 8,
      numRuns: 10,
      examples: [
        [0, 1],
        [4, 2],
      ],
    });
  },
);

test("a search pages in its body, and an empty page with a cursor is not the end", async () => {
  const bodies: unknown[] = [];
  const found = await pull(
    ({ body }, count) => {
      bodies.push(JSON.parse(body));
      return { json: [{ data: [1], next: "a" }, { data: [], next: "b" }, { data: [2] }][count - 1] };
    },
    { json: { q: "x" }, paginate: byCursor({ param: "after", next: "next" }) },
  );
  expect([found, bodies]).toEqual([
    [1, 2],
    [{ q: "x" }, { q: "x", after: "a" }, { q: "x", after: "b" }],
  ]);
});

test("a page is fetched only when it is asked for", async () => {
  const { origin, received } = await serve((_, count) => ({ json: [count] }));
  for await (const _ of (await connect(apiKey("crm").api(origin))).pages("items", { paginate: byPage() })) break;
  expect(received).toHaveLength(1);
});

describe("paging fails rather than", () => {
  const cursor = byCursor({ param: "after", next: "next" });
  test.each<[string, (request: Received, count: number) => Reply, PageOptions, string]>([
    [
      "loop on a cycle of tokens",
      (_, count) => ({ json: { data: [count], next: `t${count % 3}` } }),
      { paginate: cursor },
      "already fetched",
    ],
    ["loop on an ignored parameter", () => ({ json: { data: [1, 2] } }), { paginate: byPage() }, "same records"],
    [
      "loop on pages that wrap around",
      (_, count) => ({ json: { data: [count % 3] } }),
      { paginate: byPage() },
      "same records",
    ],
    ["take a wrong path for no records", () => ({ json: { date: [1] } }), { paginate: cursor }, 'Did you mean "date"?'],
    ["take an object for records", () => ({ json: { data: {} } }), { paginate: singlePage() }, "not an array"],
    [
      "take an error for the last page",
      (_, count) => ({ json: count === 1 ? { data: [1], next: "a" } : { error: "oops" } }),
      { paginate: cursor },
      'no "data"',
    ],
    [
      "end short of the total",
      () => ({ json: { data: [1], total: 5 } }),
      { paginate: byCursor({ param: "after", next: "nxt", total: "total" }) },
      "the API counts 5",
    ],
    [
      "end while the API has more",
      () => ({ json: { data: [1], more: true } }),
      { paginate: byCursor({ param: "after", next: "next", hasMore: "more" }) },
      "has no token",
    ],
    ["guess how to page", () => ({ json: { data: [1] } }), {}, "does not know how"],
  ])("%s", async (_, handle, options, message) => {
    await expect(pull(handle, options)).rejects.toThrow(message);
  });
});

test.each([null, { data: null }, { data: [] }, {}])("a last page of %j is an empty one", async (last) => {
  expect(
    await pull((_, count) => ({ text: JSON.stringify(count === 1 ? { data: [1] } : last) }), { paginate: byPage() }),
  ).toEqual([1]);
});
