import { pipeline, type Schema, t } from "@segmentstream/core";
import { expect, test } from "vitest";
import { inMemory, stepError } from "../../core/test/support.js";
import { apiKey, bearer, type HttpClient, secret, type ToApiOptions, toApi } from "../src/index.js";
import { type Received, type Reply, serve, storeOf } from "./support.js";

const TOKEN = "tok_9f8e7d6c5b4a39281706";
const PERSON: Schema = { id: t.int32(), email: t.string() };
const people = (count: number) => Array.from({ length: count }, (_, at) => ({ id: at + 1, email: `${at + 1}@a.test` }));
const idsIn = ({ body }: Received): number[] => JSON.parse(body).map(({ id }: { id: number }) => id);

type Options = ToApiOptions<Record<string, unknown>, HttpClient>;

async function setUp(answer: (request: Received, count: number) => Reply = () => ({})) {
  const api = await serve(answer);
  const crm = apiKey("crm")
    .api(`${api.origin}/v1/`)
    .header("Authorization", bearer(secret("token")))
    .idempotencyHeader("Idempotency-Key")
    .retry({ attempts: 2, backoff: "1ms" })
    .store(storeOf({ "crm/token": TOKEN }));
  const build = (rows: object[], options: Options, { schema = PERSON, connection = crm } = {}) =>
    pipeline("crm")
      .params({ list: { type: t.string(), default: "a/b" } })
      .source("people", (s) => s.schema(schema).rows(() => rows))
      .export("sync", (e) => e.from("people").primaryKey("id").changes().write(toApi(connection, options)));
  return { api, crm, build, place: inMemory() };
}

const MEMBERS = { path: "lists/{list}/members", batch: 4, remove: { method: "DELETE" } } as const;

test("rows go in batches to the path, with every digit, and removals by their own request", async () => {
  const { api, build, place } = await setUp();
  const schema = { id: t.int64(), total: t.decimal(30, 2), blob: t.bytes() };
  const row = { id: 9007199254740993n, total: "12345678901234567890.10", blob: new Uint8Array([255]) };
  const options: Options = {
    ...MEMBERS,
    body: (rows, { change }) => ({ [change]: rows }),
    remove: { path: "lists/{list}/remove", body: (rows) => rows.map(({ id }) => id) },
  };
  await build([row], options, { schema }).run(place);
  await build([{ id: 1 }], options, { schema }).run(place);
  expect(api.received.map(({ method, target, body }) => `${method} ${target} ${body}`)).toEqual([
    'POST /v1/lists/a%2Fb/members {"added":[{"id":9007199254740993,"total":"12345678901234567890.10","blob":"/w=="}]}',
    "POST /v1/lists/a%2Fb/remove [9007199254740993]",
    'POST /v1/lists/a%2Fb/members {"added":[{"id":1,"total":null,"blob":null}]}',
  ]);
  expect(build([], options).describe().connections).toMatchObject([{ key: "crm" }]);
});

test.each<[string, Options]>([
  ["a path", MEMBERS],
  [
    "send",
    {
      batch: 4,
      remove: "ignore",
      send: async (rows, { client }) => void (await client.post("members", { json: rows })),
    },
  ],
])("with %s, a batch has one key in every try and every run", async (_, options) => {
  const { api, build, place } = await setUp((_, count) => ({ status: count === 2 || count === 3 ? 503 : 200 }));
  expect((await stepError(build(people(6), options).run(place))).code).toBe("http_failed");
  await build(people(6), options).run(place);
  const keys = api.received.map(({ headers }) => headers["idempotency-key"]);
  expect(api.received.map(idsIn).map(String)).toEqual(["1,2,3,4", "5,6", "5,6", "5,6"]);
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 1, 1, 1]);
  expect(keys[0]).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
});

test.each([400, 422])("a %i is halved to its row, and the reason holds no secret", async (status) => {
  const { api, build, place } = await setUp((request) =>
    idsIn(request).includes(3)
      ? { status, json: { message: `Bad address, says ${request.headers.authorization}` } }
      : {},
  );
  const built = build(people(4), MEMBERS);
  expect((await stepError(built.run(place))).code).toBe("rows_refused");
  expect(api.received.map(idsIn).map(String)).toEqual(["1,2,3,4", "1,2", "3,4", "3", "4"]);
  expect(new Set(api.received.map(({ headers }) => headers["idempotency-key"])).size).toBe(5);
  const deadLetters = await built.listDeadLetters(place);
  expect(deadLetters).toMatchObject([{ reason: `HTTP ${status}: Bad address, says Bearer REDACTED` }]);
  expect(JSON.stringify(deadLetters)).not.toContain(TOKEN);
});

test.each([401, 403, 404, 429, 500])("a %i blames no row", async (status) => {
  const { api, build, place } = await setUp(() => ({ status }));
  const built = build(people(6), MEMBERS);
  expect((await stepError(built.run(place))).message).toContain(`HTTP ${status}`);
  expect([new Set(api.received.map(idsIn).map(String)), await built.listDeadLetters(place)]).toEqual([
    new Set(["1,2,3,4"]),
    [],
  ]);
});

test("a removal has the body of the request that adds, unless it has its own", async () => {
  const { api, build, place } = await setUp(() => ({ text: "OK" }));
  const options: Options = { ...MEMBERS, as: "text", body: (rows) => ({ ids: rows.map(({ id }) => id) }) };
  await build(people(2), options).run(place);
  await build(people(1), options).run(place);
  expect(api.received.map(({ method, body }) => `${method} ${body}`)).toEqual([
    'POST {"ids":[1,2]}',
    'DELETE {"ids":[2]}',
  ]);
});

test.each([
  [401, ["1"]],
  [404, ["1"]],
  [429, ["1"]],
  [500, ["1,2", "2"]],
])("after a %i, a row that has since left the table is sent only if it may have arrived", async (status, expected) => {
  let reply: Reply = { status };
  const { api, build, place } = await setUp(() => reply);
  await stepError(build(people(2), MEMBERS).run(place));
  reply = {};
  const before = api.received.length;
  await build(people(1), MEMBERS).run(place);
  expect(api.received.slice(before).map(idsIn).map(String)).toEqual(expected);
});

test("a row that makes send throw can be corrected in the table", async () => {
  const { api, build, place } = await setUp();
  const options: Options = {
    remove: "ignore",
    send: async (rows, { client }) =>
      void (await client.post("members", { json: rows.map(({ email }) => (email as string).toUpperCase()) })),
  };
  expect((await stepError(build([{ id: 1 }], options).run(place))).code).toBe("export_failed");
  await build(people(1), options).run(place);
  expect(api.received.map(({ body }) => body)).toEqual(['["1@A.TEST"]']);
});

test("a batch that goes by several requests is not halved once one has arrived", async () => {
  const { api, build, place } = await setUp((request) => ({ status: idsIn(request).includes(2) ? 422 : 200 }));
  const oneByOne = (batch: number): Options => ({
    batch,
    remove: "ignore",
    async send(rows, { client }) {
      for (const row of rows) await client.post("members", { json: [row] });
    },
  });
  expect((await stepError(build(people(3), oneByOne(3)).run(place))).code).toBe("batch_partly_sent");
  expect((await stepError(build(people(3), oneByOne(1)).run(inMemory()))).code).toBe("rows_refused");
  expect(api.received.map(idsIn).map(String)).toEqual(["1", "2", "1", "2", "3"]);
});

test("a 207 is no success unless its results are read", async () => {
  const { build, place } = await setUp(() => ({ status: 207, json: [true] }));
  expect((await stepError(build(people(1), MEMBERS).run(place))).code).toBe("invalid_response");
  await build(people(1), { ...MEMBERS, results: () => [{ accepted: true }] }).run(place);
});

test("nor is a 200 whose body reports a failure, unlike one that reports none or echoes the rows", async () => {
  let json: unknown;
  const { build, place } = await setUp(() => ({ json }));
  for (json of [{ ok: false }, { status: "ERROR" }, { errors: [{}] }, { failed: 1 }, [{ success: false }]])
    expect((await stepError(build(people(1), MEMBERS).run(place))).message).toContain("reports a failure");
  const fine = { success: true, error: null, errors: [], failed: 0, error_code: "0", data: { error: "x" } };
  for (json of [fine, [{ status: "error", error: "x" }]])
    await build(people(Array.isArray(json) ? 2 : 1), MEMBERS).run(place);
});

test("an answer may judge each row", async () => {
  const { api, build, place } = await setUp((request) => ({
    json: idsIn(request).map((id) => (id === 2 ? "Unknown" : null)),
  }));
  const built = build(people(3), {
    ...MEMBERS,
    results: ({ body }) =>
      (body as (string | null)[]).map((error) => ({ accepted: !error, message: error ?? undefined })),
  });
  await stepError(built.run(place));
  await stepError(built.run(place));
  expect(api.received.map(idsIn).map(String)).toEqual(["1,2,3", "2"]);
  expect(await built.listDeadLetters(place)).toMatchObject([{ reason: "Unknown" }]);
});

test("a row that cannot be put in a body is refused alone, and goes once it is corrected", async () => {
  const { api, build, place } = await setUp();
  const schema = { ...PERSON, score: t.float64() };
  const options: Options = {
    ...MEMBERS,
    body: (rows) => rows.map((row) => ({ ...row, email: (row.email as string).toLowerCase() })),
  };
  const bad = build([{ id: 1, email: "A" }, { id: 2 }, { id: 3, email: "C", score: Number.NaN }], options, { schema });
  await stepError(bad.run(place));
  expect((await bad.listDeadLetters(place)).map(({ reason }) => reason).sort()).toEqual([
    expect.stringContaining("cannot be written as JSON"),
    expect.stringContaining("body() threw"),
  ]);
  await build(
    [
      { id: 1, email: "A" },
      { id: 2, email: "B" },
    ],
    options,
    { schema },
  ).run(place);
  expect(api.received.map(idsIn).map(String)).toEqual(["1", "2"]);
});

test("an edited function, another batch size and a new version of the API resend nothing, nor does a path that has moved", async () => {
  const { api, crm, build, place } = await setUp();
  await build(people(2), MEMBERS).run(place);
  const connection = crm.api(`${api.origin}/v2/`);
  await build(people(2), { ...MEMBERS, batch: 1, body: (rows) => rows.toReversed() }, { connection }).run(place);
  expect(api.received).toHaveLength(1);
  const moved = { ...MEMBERS, path: "segments/{list}/members" };
  const { code, remedy } = await stepError(build(people(3), moved).run(place));
  expect(code).toBe("export_renamed");
  await build(people(3), { ...moved, id: /id: "(.*?)"/.exec(String(remedy))?.[1] as string }).run(place);
  expect(api.received.map(idsIn).map(String)).toEqual(["1,2", "3"]);
});

test("another account or list, wherever it is named, is another destination", async () => {
  const { api, crm } = await setUp();
  const idOf = (connection = crm, headers = {}) => toApi(connection, { ...MEMBERS, headers }).id;
  const ids = ["1", "2"].flatMap((list) => [
    idOf(crm.query("list", list)),
    idOf(crm.api(`${api.origin}/v1/lists/${list}/`)),
    idOf(crm.header("X-Tenant", list)),
    idOf(crm, { "X-Account": list }),
  ]);
  expect(new Set(ids).size).toBe(8);
  expect(idOf(crm.query("api-version", "2").query("api_key", "k"), { "X-Request-Id": "7" })).toBe(idOf());
});

test("an export that is renamed together with its destination is still known", async () => {
  const { crm, build, place } = await setUp();
  await build(people(1), MEMBERS).run(place);
  const renamed = pipeline("crm")
    .source("people", (s) => s.schema(PERSON).rows(() => people(1)))
    .export("other", (e) =>
      e
        .from("people")
        .primaryKey("id")
        .changes()
        .write(toApi(crm, { ...MEMBERS, path: "a" })),
    );
  expect((await stepError(renamed.run(place))).code).toBe("export_renamed");
});

test("a parameter that is not listed cannot be read", async () => {
  const { api, build, place } = await setUp();
  const built = build(people(2), { path: "a", remove: "ignore", body: (_, { params }) => [params.list] });
  expect([(await stepError(built.run(place))).remedy, api.received]).toEqual([
    expect.stringContaining('params: ["list"]'),
    [],
  ]);
});

test("only a result for each row, or nothing after a plain success, counts as an answer", async () => {
  const { build } = await setUp(() => ({ status: 207, json: { accepted: false } }));
  const codeOf = async (rows: number, options: object) =>
    (await stepError(build(people(rows), { remove: "ignore", ...options } as Options).run(inMemory()))).code;
  const post = (_: unknown, { client }: { client: HttpClient }) => client.post("a", { json: [] });
  expect([
    await codeOf(2, { path: "a", results: (answer: object) => answer }),
    await codeOf(2, { send: post }),
    await codeOf(2, { send: async (...given: Parameters<typeof post>) => void (await post(...given)) }),
    await codeOf(1, { send: post }),
  ]).toEqual(["invalid_response", "invalid_response", "invalid_response", "rows_refused"]);
});

test("a row that is refused after a try with no answer is removed once it has left the table", async () => {
  const { api, build, place } = await setUp((_, count) => ({ status: [502, 422][count - 1] ?? 200 }));
  await stepError(build(people(1), MEMBERS).run(place));
  await build([{ id: 2 }], MEMBERS).run(place);
  expect(api.received.slice(2).map((each) => `${each.method} ${idsIn(each)}`)).toEqual(["DELETE 1", "POST 2"]);
});

test("a batch in doubt is not halved for a body that throws, nor for a key that the API has seen", async () => {
  let reply: Reply = { status: 504 };
  const { api, build, place } = await setUp(() => reply);
  await stepError(build(people(2), MEMBERS).run(place));
  const body = (rows: object[]) => (rows.length > 1 ? JSON.parse("") : rows);
  expect((await stepError(build(people(2), { ...MEMBERS, body }).run(place))).code).toBe("batch_in_doubt");
  reply = { status: 422, json: { message: "This Idempotency-Key was used with another body." } };
  expect((await stepError(build(people(2), MEMBERS).run(place))).code).toBe("http_refused");
  expect(new Set(api.received.map(({ headers }) => headers["idempotency-key"])).size).toBe(1);
});

test("a half that never left is halved for a body that throws, also after a failure", async () => {
  const { api, build, place } = await setUp((_, count) => ({ status: count <= 2 ? 503 : 200 }));
  const body = (rows: Record<string, unknown>[]) => (rows.some(({ id }) => id === 4) ? JSON.parse("") : rows);
  const built = build(people(4), { ...MEMBERS, body });
  await stepError(built.run(place));
  expect((await stepError(built.run(place))).code).toBe("rows_refused");
  expect(api.received.map(idsIn).map(String)).toEqual(["1,2", "1,2", "1,2", "3"]);
});

test("a removal that finds nothing is refused, and holds up no other row", async () => {
  const { api, build, place } = await setUp(({ method }) => ({ status: method === "DELETE" ? 404 : 200 }));
  await build(people(1), MEMBERS).run(place);
  expect((await stepError(build([{ id: 2 }], MEMBERS).run(place))).code).toBe("rows_refused");
  expect(api.received.map((each) => `${each.method} ${idsIn(each)}`)).toEqual(["POST 1", "DELETE 1", "POST 2"]);
});

test("a parameter cannot turn the path into another resource's", async () => {
  const { api, build, place } = await setUp();
  for (const list of ["", ".."])
    expect((await stepError(build(people(1), MEMBERS).run({ ...place, params: { list } }))).code).toBe(
      "invalid_option",
    );
  expect(api.received).toEqual([]);
});

test("validate reports what is wrong with the options", async () => {
  const { build } = await setUp();
  const problems = (options: object) =>
    String(
      build([], options as Options)
        .validate()
        .map(({ message }) => message),
    );
  expect(problems(MEMBERS)).toBe("");
  expect(problems({ remove: "ignore" })).toContain("either a path or a send function");
  expect(problems({ path: "a" })).toContain("a row that has left the table");
  expect(problems({ ...MEMBERS, bodyy: () => 1 })).toContain('Did you mean "body"');
  expect(problems({ ...MEMBERS, batch: 0 })).toContain("batch");
  expect(problems({ ...MEMBERS, method: "GET" })).toContain("method");
  expect(problems({ ...MEMBERS, remove: {} })).toContain("would add them again");
  expect(problems({ ...MEMBERS, path: "contacts/{id}" })).toContain('"id", which is not a parameter');
  expect(problems({ send: async () => {}, remove: { method: "DELETE" } })).toContain("no path or no body");
  const unconnected = pipeline("crm")
    .source("people", (s) => s.schema(PERSON).rows(() => []))
    .export("sync", (e) => e.from("people").write(toApi(undefined as never, { path: "a" })));
  expect(String(unconnected.validate().map(({ message }) => message))).toContain("connection");
});
