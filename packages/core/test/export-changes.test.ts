import { rmSync } from "node:fs";
import { join } from "node:path";
import { daily } from "@segmentstream/partitions";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { describe, expect, test } from "vitest";
import { RowReader } from "../src/execute/export/batches/row-reader.js";
import {
  type BatchDestination,
  type ChangesOptions,
  type Destination,
  type ExportBuilder,
  pipeline,
  type RunEvent,
  type Schema,
  t,
} from "../src/index.js";
import { Audience } from "./batches.js";
import { onEveryWarehouse } from "./every-warehouse.js";
import { inMemory, onDisk, scratchFolder, states, stepError } from "./support.js";

const PERSON = { id: t.int32().notNull(), email: t.string() };
const person = (id: number, email: string | null = `${id}@example.com`) => ({ id, email });
const people = (count: number) => Array.from({ length: count }, (_, index) => person(index + 1));

interface Variant {
  readonly schema?: Schema;
  readonly name?: string;
  readonly pipeline?: string;
  readonly key?: string;
  readonly changes?: ChangesOptions;
  readonly more?: (e: Builder) => Builder;
}
type Builder = ExportBuilder<unknown, { schema: Schema }>;

const crm = (rows: object[], to: BatchDestination, variant: Variant = {}) => {
  const { schema = PERSON as Schema, name = "sync", key = "id", more = (e) => e } = variant;
  return pipeline(variant.pipeline ?? "crm")
    .params({ list: { type: t.string(), default: "a" } })
    .source("people", (s) =>
      s
        .schema(schema)
        .allowEmpty()
        .version(JSON.stringify(rows, (_, value) => (typeof value === "bigint" ? String(value) : value)))
        .rows(() => rows),
    )
    .export(name as "sync", (e) => more(e.from("people").primaryKey(key).changes(variant.changes) as never).write(to));
};

onEveryWarehouse((test) => {
  test("a destination gets only what was added, changed and removed", async ({ place }) => {
    const audience = new Audience();
    const removed: unknown[] = [];
    audience.refuses = (rows, change) => void (change === "removed" && removed.push(...rows));
    const run = (rows: object[]) => crm(rows, audience.destination()).run(place);
    await run(people(3));
    expect(audience.take()).toEqual(["added 1,2", "added 3"]);
    await run(people(3));
    expect(audience.take()).toEqual([]);
    const next = [person(1), person(2, null), person(4)];
    const { steps } = await run(next);
    expect([audience.take(), steps.at(-1)?.rows]).toEqual([["removed 3", "changed 2", "added 4"], 3]);
    expect(removed).toEqual([person(3)]);
    expect([...audience.members.values()]).toEqual(next);
  });

  test("a batch in doubt goes again with its rows and its key, though the table has changed", async ({ place }) => {
    const audience = new Audience();
    audience.loseAnswerFor(3);
    expect((await stepError(crm(people(8), audience.destination()).run(place))).code).toBe("export_failed");
    const lost = audience.calls.at(-1);
    expect(audience.take()).toEqual(["added 1,2", "added 3,4"]);
    const next = [person(1), person(2), person(4, "new"), person(8)];
    await crm(next, audience.destination({ batch: 5 })).run(place);
    expect(audience.calls[0]).toEqual(lost);
    expect(audience.take()).toEqual(["added 3,4", "removed 3", "changed 4", "added 8"]);
    expect([...audience.members.values()]).toEqual(next);
  });

  test("refused rows are found by halving, are shown, and stay owed", async ({ place }) => {
    const audience = new Audience();
    audience.refuses = (rows) => (rows.some(({ id }) => id === 3) ? "No such address." : undefined);
    const built = crm(people(6), audience.destination({ batch: 4 }));
    expect(await stepError(built.run(place))).toMatchObject({
      code: "rows_refused",
      message: expect.stringContaining(
        "1 row was refused, and any others were sent. The first reason: No such address.",
      ),
    });
    expect([...audience.members.keys()].sort()).toEqual([1, 2, 4, 5, 6]);
    expect(await built.listDeadLetters(place)).toMatchObject([
      { asset: "sync", origin: "audience, added", reason: "No such address.", raw: JSON.stringify(person(3)) },
    ]);
    audience.take();
    audience.refuses = () => undefined;
    await built.run({ ...place, partitions: "stale" });
    expect([audience.take(), await built.listDeadLetters(place)]).toEqual([["added 3"], []]);
  });

  test("a row that is refused on a repeat may be there all the same", async ({ place }) => {
    const audience = new Audience();
    const run = (rows: object[]) => crm(rows, audience.destination(), { more: (e) => e.deadLetters() }).run(place);
    audience.refuses = (rows, change) =>
      rows.some(({ id }) => change !== "changed" && audience.members.has(id) === (change === "added"))
        ? "Done already."
        : undefined;
    audience.loseAnswerFor(1);
    await stepError(run(people(2)));
    await run([person(2), person(3)]);
    expect([...audience.members.keys()]).toEqual([2, 3]);
    audience.loseAnswerFor(3);
    await stepError(run([person(2)]));
    await run([person(2), person(3)]);
    expect([...audience.members.keys()]).toEqual([2, 3]);
  });

  test("every type is compared and sent exactly", async ({ place }) => {
    const schema = {
      ...{ id: t.int64(), total: t.decimal(30, 4), at: t.timestamp(), score: t.float64(), blob: t.bytes() },
      ...{ tags: t.array(t.string().notNull()).notNull(), home: t.struct({ city: t.string() }), extra: t.json() },
    };
    const row = {
      ...{ id: 9007199254740993n, total: "12345678901234567890.1234", at: "2024-03-01T09:00:00.000001Z", score: 0.1 },
      ...{ blob: new Uint8Array([0, 255]), tags: ["a"], home: { city: "Porto" }, extra: { n: 1 } },
    };
    const audience = new Audience();
    const run = (rows: object[]) => crm(rows, audience.destination(), { schema }).run(place);
    await run([row, { ...row, id: 1n }, { ...row, id: 2n }]);
    expect(audience.members.get(row.id)).toEqual(row);
    audience.take();
    await run([row, { ...row, id: 1n, at: "2024-03-01T09:00:00.000002Z" }, { ...row, id: 2n, extra: { n: 2 } }]);
    expect(audience.take()).toEqual(["changed 1,2"]);
  });

  test("added, widened, dropped and retyped columns send only the rows that they can have changed", async ({
    place,
  }) => {
    const audience = new Audience();
    const run = async (schema: Schema, rows: object[]) => {
      await crm(rows, audience.destination(), { schema }).run(place);
      return audience.take();
    };
    await run(PERSON, people(2));
    const scored = [{ id: 1, score: 5 }, { id: 2 }];
    expect(await run({ id: t.int64(), score: t.int32() }, scored)).toEqual(["changed 1"]);
    expect(await run({ id: t.int64(), score: t.decimal(20, 2) }, scored)).toEqual([]);
    expect(await run({ id: t.int64(), score: t.int8() }, scored)).toEqual(["changed 1,2"]);
    expect(await run({ id: t.int64(), score: t.int8() }, scored)).toEqual([]);
  });

  test("without changes() each partition sends all its rows, and keeps its own refused ones", async ({ place }) => {
    const audience = new Audience();
    audience.refuses = (rows) => (rows.some(({ id }) => Number(id) % 10 === 2) ? "Too old." : undefined);
    const built = pipeline("crm")
      .source("events", (s) =>
        s
          .schema({ id: t.int32(), day: t.date() })
          .partitionBy("day", daily("2024-01-01").until("2024-01-02"))
          .batch(2)
          .rows(({ partition }) =>
            partition.keys.flatMap((day) => [1, 2, 3].map((n) => ({ id: Number(day.at(-1)) * 10 + n, day }))),
          ),
      )
      .export("send", (e) =>
        e
          .from("events")
          .deadLetters()
          .write(audience.destination({ removals: undefined })),
      );
    const refused = async () => (await built.listDeadLetters(place)).map(({ partition }) => partition).sort();
    await built.run({ ...place, partitions: { from: "2024-01-01", to: "2024-01-02" } });
    expect([...audience.members.keys()].sort()).toEqual([11, 13, 21, 23]);
    expect(await refused()).toEqual(["2024-01-01", "2024-01-02"]);
    audience.refuses = () => undefined;
    await built.run({ ...place, select: ["send"], partitions: { from: "2024-01-02", to: "2024-01-02" } });
    expect([audience.members.size, await refused()]).toEqual([5, ["2024-01-01"]]);
  });

  test("an external's rows are compared as their declared types", async ({ place, makeByHand }) => {
    const audience = new Audience();
    const built = pipeline("crm")
      .external("given", (e) => e.table("bronze.given").schema({ id: t.int64(), total: t.decimal(18, 2) }))
      .export("sync", (e) => e.from("given").primaryKey("id").changes().write(audience.destination()));
    await makeByHand("given", "select 1 as id, 5 as total union all select 2, 6");
    await built.run(place);
    await makeByHand("given", "select 1 as id, 5 as total union all select 2, 7");
    await built.run(place);
    expect([audience.take(), audience.members.get(2n)]).toEqual([
      ["added 1,2", "changed 2"],
      { id: 2n, total: "7.00" },
    ]);
  });

  test("a first target is stopped until it takes the record over, with the batch in doubt", async ({ place }) => {
    const audience = new Audience();
    const build = (count: number) => crm(people(count), audience.destination()).warehouse(place.warehouse);
    const { stateDir } = place;
    audience.loseAnswerFor(3);
    await stepError(build(5).run({ stateDir }));
    const lost = audience.calls.splice(0).at(-1);
    // Its notes are gone, as on another machine.
    rmSync(join(stateDir, "deliveries"), { recursive: true });
    const moved = build(6).target("prod", { warehouse: duckdb(), exports: true });
    expect(await stepError(moved.run({ stateDir, target: "prod" }))).toMatchObject({
      code: "sent_elsewhere",
      remedy: expect.stringContaining("--select sync --take-over"),
    });
    await moved.run({ stateDir, target: "prod", select: ["sync"], takeOver: true });
    expect([audience.calls[0], audience.take()]).toEqual([lost, ["added 3,4", "added 5,6"]]);
    expect((await stepError(build(6).run({ stateDir, select: ["sync"] }))).code).toBe("sent_elsewhere");
  });
});

describe("what counts as delivered", () => {
  test("a value that comes back is sent again, under a new key", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    for (const email of ["a", "b", "a", "b"]) await crm([person(1, email)], audience.destination()).run(place);
    expect(new Set(audience.calls.map(({ key }) => key)).size).toBe(4);
    expect(audience.members.get(1)).toEqual(person(1, "b"));
  });

  test("a delivery that stops halfway is stale, even once the table has changed back", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    const [first, second] = [crm(people(1), audience.destination()), crm(people(2), audience.destination())];
    await first.run(place);
    expect((await states(first, place)).sync).toBe("fresh");
    audience.loseAnswerFor(2);
    await stepError(second.run(place));
    await first.run({ ...place, select: ["people"] });
    expect((await states(first, place)).sync).toBe("stale");
    await first.run({ ...place, partitions: "stale" });
    expect([[...audience.members.keys()], (await states(first, place)).sync]).toEqual([[1], "fresh"]);
  });

  test("a row that moves between routes is removed before it is added", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    const build = (email: string) =>
      pipeline("crm")
        .source("people", (s) => s.schema(PERSON).rows(() => [person(1, email)]))
        .export("sync", (e) =>
          e
            .from("people")
            .primaryKey("id")
            .changes()
            .route("email = 'vip'", audience.destination({ id: "vip" }))
            .otherwise(audience.destination({ id: "rest" })),
        );
    for (const email of ["plain", "vip", "plain"]) await build(email).run(place);
    expect(audience.take()).toEqual(["added 1", "removed 1", "added 1", "removed 1", "added 1"]);
  });

  test("each destination and each value of its parameters has rows of its own", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    const built = crm(people(1), audience.destination({ params: ["list"] }));
    const sentWith = async (list: string) => {
      await built.run({ ...place, params: { list }, partitions: "stale" });
      return audience.take();
    };
    expect([await sentWith("a"), await sentWith("b"), await sentWith("a")]).toEqual([["added 1"], ["added 1"], []]);
    expect([await sentWith("c"), (await built.status(place)).undeclared]).toEqual([["added 1"], []]);
    const moved = crm(people(1), audience.destination({ id: "another" }));
    expect(await stepError(moved.run({ ...place, partitions: "stale" }))).toMatchObject({
      code: "export_renamed",
      remedy: expect.stringContaining('id: "audience"'),
    });
    expect((await moved.prune({ ...place, select: ["sync"], yes: true })).tables).toHaveLength(6);
    await moved.run({ ...place, partitions: "stale" });
    expect(audience.take()).toEqual(["added 1"]);
  });

  test("a new version sends every row again, also after a crash", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    audience.loseAnswerFor(3);
    await stepError(crm(people(4), audience.destination()).run(place));
    audience.take();
    await crm(people(3), audience.destination(), { more: (e) => e.version(2) }).run(place);
    expect(audience.take()).toEqual(["removed 4", "changed 1,2", "changed 3"]);
  });

  test("resume: false gives up only the batch in doubt", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    audience.loseAnswerFor(3);
    await stepError(crm(people(5), audience.destination()).run(place));
    audience.take();
    await crm([...people(3), person(5)], audience.destination(), { changes: { resume: false } }).run(place);
    expect(audience.take()).toEqual(["removed 4", "changed 3", "added 5"]);
  });

  test("a preview, its promotion, a prune and other targets neither send nor forget", async () => {
    const [audience, stateDir] = [new Audience(), scratchFolder()];
    const build = (most: number) =>
      pipeline("crm")
        .target("prod", { exports: true })
        .target("dev", { exports: false })
        .target("test", { exports: true })
        .target("undecided")
        .source("people", (s) => s.schema(PERSON).rows(() => people(3)))
        .model("chosen", (m) => m.sql(`select * from people where id <= ${most}`))
        .export("sync", (e) => e.from("chosen").primaryKey("id").changes().write(audience.destination()));
    const prod = { stateDir, target: "prod" };
    await build(2).run(prod);
    audience.take();
    await build(1).run({ stateDir, target: "dev" });
    for (const place of [{ stateDir }, { stateDir, target: "undecided" }])
      expect((await stepError(build(1).run(place))).code).toBe("target_may_not_send");
    await build(3).createPreview("more", prod);
    await build(3).promote("more", prod);
    expect([(await build(3).prune({ ...prod, yes: true })).tables, audience.take()]).toEqual([[], []]);
    for (const takeOver of [false, true])
      expect((await stepError(build(1).run({ stateDir, target: "test", takeOver }))).code).toBe("sent_elsewhere");
    await build(1).run({ stateDir, target: "test", select: ["sync"], fullRefresh: true, yes: true });
    expect(audience.take()).toEqual(["added 1"]);
    await build(3).run({ ...prod, partitions: "stale" });
    expect(audience.take()).toEqual(["added 3"]);
  });

  test("track narrows what counts as a change, and ignored removals stay delivered", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    const to = audience.destination({ removals: "ignore" });
    for (const rows of [people(2), [], [person(1, "new"), person(2), person(3)]])
      await crm(rows, to, { changes: { track: [] } }).run(place);
    expect(audience.take()).toEqual(["added 1,2", "added 3"]);
  });

  test("an empty table removes nothing unless that is allowed", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    const empty = crm([], audience.destination());
    await empty.run(place);
    await crm(people(2), audience.destination()).run(place);
    expect((await stepError(empty.run(place))).code).toBe("empty_export");
    await crm([person(3)], audience.destination()).run(place);
    expect([...audience.members.keys()]).toEqual([3]);
    await empty.run({ ...place, allowEmpty: true });
    expect(audience.members.size).toBe(0);
  });

  test("another key is refused, and a renamed pipeline goes on after a take-over", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    await crm(people(1), audience.destination()).run(place);
    const rekeyed = crm(people(1), audience.destination(), { key: "email" });
    expect((await stepError(rekeyed.run(place))).code).toBe("incompatible_schema");
    const renamed = crm(people(2), audience.destination(), { pipeline: "sales" });
    await renamed.run({ ...place, select: ["people"], takeOver: true });
    expect((await stepError(renamed.run({ ...place, select: ["sync"] }))).code).toBe("name_taken");
    await renamed.run({ ...place, select: ["sync"], takeOver: true });
    expect(audience.take()).toEqual(["added 1", "added 2"]);
  });

  test("a cancelled delivery resends no more than its last leap", async () => {
    for (const [idempotent, resent] of [
      [true, 4],
      [false, 1],
    ] as const) {
      const [audience, place, stop] = [new Audience(), inMemory(), new AbortController()];
      const built = crm(people(9), audience.destination({ batch: 1, idempotent }));
      audience.after = ({ ids }) => ids[0] === 7 && stop.abort();
      await expect(built.run({ ...place, signal: stop.signal })).rejects.toThrow();
      const keys = audience.calls.splice(0).map(({ key }) => key);
      await built.run(place);
      expect([audience.calls.filter(({ key }) => keys.includes(key)).length, audience.calls.length]).toEqual([
        resent,
        resent + 2,
      ]);
    }
  });
});

describe("another warehouse", () => {
  test("is stopped if the first was replaced or lost, but not for another place or if nothing was sent", async () => {
    const [audience, stateDir] = [new Audience(), scratchFolder()];
    const built = crm(people(1), audience.destination({ params: ["list"] }));
    const inFile = (name: string) => ({ stateDir, warehouse: duckdb(join(stateDir, name)) });
    await built.run({ stateDir });
    expect((await stepError(built.run(inFile("a.duckdb")))).code).toBe("sent_elsewhere");
    await built.run({ ...inFile("a.duckdb"), takeOver: true });
    expect((await stepError(built.run(inFile("b.duckdb")))).message).toContain("Their record was not found.");
    expect(audience.take()).toEqual(["added 1"]);

    const targeted = built.target("prod", { exports: true });
    await targeted.run({ stateDir, target: "prod", params: { list: "b" } });
    await crm([], audience.destination({ params: ["list"] })).run({ stateDir, params: { list: "c" } });
    await targeted.run({ stateDir, target: "prod", params: { list: "c" } });
    expect(audience.take()).toEqual(["added 1", "added 1"]);
  });
});

test("a reader that has spooled its query gives the same rows, and has let the query go", async () => {
  const rows = Array.from({ length: 12 }, (_, id) => ({ id: BigInt(id), blob: new Uint8Array([id]), json: { id } }));
  let isOpen = true;
  async function* pages() {
    for (let at = 0; at < 12; at += 3) yield rows.slice(at, at + 3);
    isOpen = false;
  }
  const reader = new RowReader(pages(), 1);
  const first = await reader.take(2);
  await expect.poll(() => isOpen).toBe(false);
  expect([...first, ...(await reader.take(5)), ...(await reader.take(5))]).toEqual(rows);
  await reader.close();
});

describe("edits", () => {
  test("a renamed export is stopped until it names its past, or that is pruned", async () => {
    const [audience, place] = [new Audience(), onDisk().place];
    await crm(people(2), audience.destination()).run(place);
    expect((await crm(people(2), audience.destination()).status(place)).undeclared).toEqual([]);
    audience.take();
    const renamed = (changes?: ChangesOptions) => crm(people(3), audience.destination(), { name: "other", changes });
    expect(await stepError(renamed().run(place))).toMatchObject({
      code: "export_renamed",
      remedy: expect.stringContaining('changes({ name: "sync" })'),
    });
    await renamed({ name: "sync" }).run(place);
    expect(audience.take()).toEqual(["added 3"]);
    expect((await renamed().prune({ ...place, select: ["sync"], yes: true })).tables).toHaveLength(2);
    await renamed().run(place);
    expect(audience.take()).toEqual(["added 1,2", "added 3"]);
  });

  test("a route is missed if its first delivery may have arrived, and not if none did", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    const [vip, rest] = [audience.destination({ id: "vip" }), audience.destination()];
    const routed = (to: BatchDestination, where: string) =>
      crm(people(2), rest, { more: (e) => ({ write: () => e.route(where, to).otherwise(rest) }) as never });
    const wrong = { ...vip, id: "misspelt", send: async () => ({ unsent: new Error("No such list.") }) };
    await stepError(crm(people(2), wrong).run(place));
    audience.loseAnswerFor(1);
    expect((await stepError(routed(vip, "id = 1").run(place))).code).toBe("export_failed");
    expect((await stepError(crm(people(2), rest).run(place))).code).toBe("route_dropped");
    await routed(vip, "false").run(place);
    await crm(people(2), rest).run(place);
    expect(audience.take()).toEqual(["added 1", "added 1", "removed 1", "added 1,2"]);
  });

  test("with track: [], a new version sends no key again, also after a crash", async () => {
    const [audience, place, changes] = [new Audience(), inMemory(), { track: [] }];
    audience.loseAnswerFor(3);
    await stepError(crm(people(5), audience.destination(), { changes }).run(place));
    await crm(people(5), audience.destination(), { changes, more: (e) => e.version(2) }).run(place);
    expect(audience.take()).toEqual(["added 1,2", "added 3,4", "added 3,4", "added 5"]);
  });

  test("a column that comes back as null is sent", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    await crm(people(1), audience.destination()).run(place);
    await crm([{ id: 1 }], audience.destination(), { schema: { id: PERSON.id } }).run(place);
    await crm([person(1, null)], audience.destination()).run(place);
    expect(audience.members.get(1)).toEqual(person(1, null));
  });

  test("dropping a route with rows, dropping changes() or naming other parameters is stopped", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    const [vip, rest] = [audience.destination({ id: "vip" }), audience.destination()];
    const base = pipeline("crm").source("people", (s) => s.schema(PERSON).rows(() => people(2)));
    const routed = (where: string) =>
      base.export("sync", (e) => e.from("people").primaryKey("id").changes().route(where, vip).otherwise(rest));
    await routed("id = 1").run(place);
    const codeOf = async (run: ReturnType<typeof base.run>) => (await stepError(run)).code;
    expect(await codeOf(crm(people(2), rest).run(place))).toBe("route_dropped");
    expect(await codeOf(crm(people(2), { ...rest, params: ["list"] }).run(place))).toBe("export_renamed");
    const whole = base.export("sync", (e) => e.from("people").write({ ...rest, removals: undefined }));
    expect(await codeOf(whole.run(place))).toBe("changes_dropped");
    await routed("false").run(place);
    await crm(people(2), rest).run(place);
    expect(audience.take()).toEqual(["added 1", "added 2", "removed 1", "added 1"]);
  });
});

describe("refusals", () => {
  test.each(["a failure", "a crash"])("after %s while halving, no row goes under a second key", async (kind) => {
    const [audience, place, stop] = [new Audience(), inMemory(), new AbortController()];
    const built = crm(people(4), audience.destination({ batch: 4 }));
    audience.refuses = (rows) => (rows.length > 2 ? "Too large." : undefined);
    if (kind === "a failure") audience.loseAnswerFor(3);
    else audience.after = () => stop.abort();
    await expect(built.run({ ...place, signal: stop.signal })).rejects.toThrow();
    audience.refuses = () => undefined;
    await built.run(place);
    const byKey = new Map(audience.calls.slice(1).map(({ key, ids }) => [key, ids]));
    expect([...byKey.values()].flat()).toEqual([1, 2, 3, 4]);
  });

  test("without changes() a step is not retried once a half has arrived", async () => {
    const audience = new Audience();
    audience.refuses = () => (audience.calls.length === 1 ? "Too large." : undefined);
    audience.loseAnswerFor(3);
    const to = audience.destination({ batch: 4, removals: undefined });
    const built = pipeline("crm")
      .source("people", (s) => s.schema(PERSON).rows(() => people(4)))
      .export("all", (e) => e.from("people").primaryKey("id").retry({ attempts: 2, backoff: "1ms" }).write(to));
    expect((await stepError(built.run(inMemory()))).message).toContain("Already sent, and not undone: 2 rows.");
  });

  test("an export is stale for as long as it owes a refused row", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    const built = crm(people(1), audience.destination(), { more: (e) => e.deadLetters() });
    audience.refuses = () => "Not yet.";
    await built.run(place);
    audience.refuses = () => undefined;
    await built.run({ ...place, partitions: "stale" });
    expect([audience.members.size, (await states(built, place)).sync]).toEqual([1, "fresh"]);
  });

  test("a request that is wrong is not tried row by row", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    audience.refuses = () => 'The field "members" is missing.';
    const built = crm(people(3000), audience.destination({ batch: 1000 }), {
      more: (e) => e.deadLetters({ max: 5000 }),
    });
    expect(await stepError(built.run(place))).toMatchObject({
      code: "request_refused",
      message: expect.stringContaining('"members" is missing'),
    });
    expect(audience.take().length).toBeLessThan(120);
    audience.refuses = () => undefined;
    await built.run(place);
    expect([audience.take().length, audience.members.size]).toEqual([3, 3000]);
  });

  test("many bad rows in a row are no wrong request, now or when only they are left", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    audience.refuses = (rows) => (rows.some(({ id }) => Number(id) <= 40) ? "Too old." : undefined);
    const allowing = (max: number) =>
      crm(people(100), audience.destination({ batch: 100 }), { more: (e) => e.deadLetters({ max }) });
    expect((await stepError(allowing(39).run(place))).code).toBe("rows_refused");
    const events: RunEvent[] = [];
    const { steps } = await allowing(40).run({ ...place, onEvent: (event) => void events.push(event) });
    expect([steps.at(-1)?.deadLetters, audience.members.size]).toEqual([40, 60]);
    expect(JSON.stringify(events)).toContain("40 rows were refused");
    expect(await allowing(40).listDeadLetters({ ...place, select: ["sync"] })).toHaveLength(40);
    await expect(allowing(40).replayDeadLetters({ ...place, select: ["sync"] })).rejects.toThrow("next delivery");
  });

  test.each([
    { name: "changes()", more: (e: Builder) => e.primaryKey("id").changes(), removals: "send" as const },
    { name: "every row", more: (e: Builder) => e.primaryKey("id"), removals: undefined },
  ])("sending $name, one run gets past any number of bad rows", async ({ more, removals }) => {
    for (const [bad, good, batch] of [
      [30, 1, 100],
      [40, 25, 8],
    ] as const) {
      const [audience, place] = [new Audience(), inMemory()];
      const accepted: unknown[] = [];
      audience.refuses = (rows) => (rows.some(({ id }) => Number(id) <= bad) ? "Too old." : undefined);
      audience.after = ({ ids }) => accepted.push(...ids);
      const built = pipeline("crm")
        .source("people", (s) => s.schema(PERSON).rows(() => people(bad + good)))
        .export("sync", (e) => more(e.from("people") as never).write(audience.destination({ batch, removals })));
      expect((await stepError(built.run(place))).message).toContain(`${bad} rows were refused`);
      expect([accepted.length, audience.members.size]).toEqual([good, good]);
      expect(await built.listDeadLetters(place)).toHaveLength(bad);
    }
  });

  test("refused removals at the head hold up no others", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    const run = (rows: object[]) => crm(rows, audience.destination(), { more: (e) => e.deadLetters() }).run(place);
    await run(people(14));
    audience.refuses = (rows) => (rows.some(({ id }) => Number(id) <= 12) ? "Locked." : undefined);
    expect((await run([person(20)])).steps.at(-1)).toMatchObject({ rows: 3, deadLetters: 12 });
  });

  test("a refused removal stays owed, and a refusal outlasts a later failure", async () => {
    const [audience, place] = [new Audience(), inMemory()];
    await crm(people(2), audience.destination()).run(place);
    audience.refuses = (_, change) => (change === "removed" ? "Locked." : undefined);
    audience.loseAnswerFor(3);
    const next = crm([person(1), person(3)], audience.destination());
    await stepError(next.run(place));
    expect(await next.listDeadLetters(place)).toMatchObject([{ origin: "audience, removed", reason: "Locked." }]);
    audience.refuses = () => undefined;
    await next.run(place);
    expect([...audience.members.keys()]).toEqual([1, 3]);
  });

  test("results that do not match the rows are no success", async () => {
    const to = new Audience().destination({ send: async () => [{ accepted: true }] });
    expect((await stepError(crm(people(2), to).run(inMemory()))).code).toBe("invalid_response");
  });
});

test("without changes() a retry has the same keys, and is not made where it would double rows", async () => {
  for (const idempotent of [true, false]) {
    const audience = new Audience();
    audience.loseAnswerFor(3);
    const to = audience.destination({ idempotent, removals: undefined });
    const run = pipeline("crm")
      .source("people", (s) => s.schema(PERSON).rows(() => people(4)))
      .export("all", (e) => e.from("people").primaryKey("id").retry({ attempts: 2, backoff: "1ms" }).write(to))
      .run(inMemory());
    if (idempotent) await run;
    else expect((await stepError(run)).message).toContain("Already sent, and not undone: 2 rows.");
    expect([audience.calls.length, new Set(audience.calls.map(({ key }) => key)).size]).toEqual([
      idempotent ? 4 : 2,
      2,
    ]);
  }
});

test("validate refuses changes() where it cannot be right", () => {
  const to = new Audience().destination();
  const file: Destination = { describe: () => ({}), place: "out.csv", open: () => Promise.reject() };
  const base = pipeline("crm").source("days", (s) =>
    s
      .schema({ id: t.int32(), day: t.date(), score: t.float64() })
      .partitionBy("day", daily("2024-01-01"))
      .rows(() => []),
  );
  const problems = (build: (e: Builder) => object) =>
    base
      .export("sync", (e) => build(e.fromAll("days") as never) as never)
      .validate()
      .map(({ message }) => message)
      .join("\n");
  const keyed = (e: Builder) => e.primaryKey("id").changes();
  expect(problems((e) => keyed(e).write(to))).toBe("");
  expect(problems((e) => e.changes().write(to))).toContain("no primaryKey()");
  expect(problems((e) => keyed(e).write(file))).toContain("route 1 (out.csv) replaces its content");
  expect(problems((e) => keyed(e).write({ ...to, removals: undefined }))).toContain("a row that has left the table");
  expect(problems((e) => e.write(to))).toContain("none would ever be removed");
  expect(problems((e) => e.primaryKey("score").changes().write(to))).toContain('float64 column "score"');
  expect(problems((e) => keyed(e).route("id = 1", to).otherwise(to))).toContain("sends to audience twice");
  expect(problems((e) => keyed(e).write({ ...to, params: ["lst"] }))).toContain("which is not a parameter");
  expect(
    problems((e) =>
      keyed(e)
        .changes({ track: ["scor"] })
        .write(to),
    ),
  ).toContain('Did you mean "score"');
  expect(problems((e) => e.deadLetters().write(file))).toContain("no destination that can refuse a row");
  const partitioned = base.export("sync", (e) => e.from("days").primaryKey("id").changes().write(to));
  expect(partitioned.validate()).toMatchObject([{ remedy: 'Read the table with fromAll("days").' }]);
});
