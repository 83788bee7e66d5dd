import assert from "node:assert/strict";
import { type ColumnType, t } from "@segmentstream/schema";
import { type DeadLetter, type LedgerEntry, scopeKey } from "../contract/ledger.js";
import { type Cases, DAILY, daysOf } from "./rig.js";

const deadLetter = (id: string, more?: Partial<DeadLetter>): DeadLetter => ({
  ...{
    id,
    runId: "run",
    rejectedAt: "2024-03-01T00:00:00.000000Z",
    partition: "",
    scope: "",
    origin: "line 1",
    column: null,
  },
  ...{ reason: "it's wrong", raw: `${id}\t'"\\\0\n`, hint: null, cursor: null, key: null, superseded: false, ...more },
});

const ENTRY: LedgerEntry = {
  ...{ key: "", scope: "", commitId: "c", rows: 3, version: "v" },
  ...{ fingerprint: { digest: "f" }, inputs: { a: "1" }, params: {}, finished: true, migratedFrom: 1 },
};

export const metadataCases: Cases = {
  async "the ledger has the latest entry of each day, until the table is built anew"(rig) {
    const { table } = rig;
    const schema = { day: t.date() };
    assert.deepEqual(await rig.handle.ledger([table]), []);
    await rig.publish([], { schema, partitioning: DAILY, commitId: "a", range: daysOf("2024-03-04", "2024-03-05") });
    await rig.publish([{ day: "2024-03-04" }], {
      schema,
      partitioning: DAILY,
      commitId: "b",
      range: daysOf("2024-03-04"),
    });
    await rig.reopen();
    const [record] = await rig.handle.ledger([table]);
    assert.deepEqual(
      [record?.table, record?.pipeline, record?.asset, record?.partitioning, JSON.stringify(record?.schema)],
      [table, "suite", "things", DAILY, JSON.stringify(schema)],
    );
    assert.deepEqual(
      record?.entries.map(({ key, commitId, rows, inputs }) => [key, commitId, rows, inputs.key]),
      [
        ["2024-03-05", "a", 0, "2024-03-05"],
        ["2024-03-04", "b", 1, "2024-03-04"],
      ],
    );
    assert.equal((await rig.handle.history(table)).at(-1)?.interval?.end, Date.parse("2024-03-05"));
    const { entries } = await rig.publish([]);
    assert.deepEqual((await rig.handle.ledger())[0]?.entries, entries);
  },

  async "any text in an entry stays text"(rig) {
    const entries: LedgerEntry[] = [];
    for (const value of ["\x1e", "a\x1fb", '"\\', "],[", "\n", "é😀", "a=1,$b"]) {
      const provenance = { inputs: { [value]: value }, params: { value }, finished: false, follows: rig.table };
      const fingerprint = { digest: value, writeMode: "merge", mergeKey: [value] } as const;
      const verify = async () => ({ provenance: new Map([["", provenance]]) });
      const scope = { column: "text", value };
      await rig.publish([], { scope, commitId: value, fingerprint, verify });
      entries.push({
        key: "",
        scope: scopeKey(scope),
        commitId: value,
        rows: 0,
        version: "0",
        fingerprint,
        ...provenance,
      });
    }
    await rig.reopen();
    assert.deepEqual((await rig.handle.ledger([rig.table]))[0]?.entries, entries);
  },

  async "some days can be read alone, but not from before the table was built anew"(rig) {
    Object.assign(rig.defaults, { schema: { day: t.date() }, partitioning: { ...DAILY, timezone: "Europe/Lisbon" } });
    await rig.publish([], { range: daysOf("2024-03-03") });
    for (const day of ["2024-03-04", "2024-03-05", "2024-03-04", "2024-03-06"])
      await rig.publish([{ day }], { partitioning: DAILY, range: daysOf(day) });
    const [record] = await rig.handle.ledger([rig.table], ["2024-03-03", "2024-03-04"]);
    const asked = record?.entries.filter(({ key }) => key < "2024-03-05").map(({ key, commitId }) => [key, commitId]);
    assert.deepEqual([record?.partitioning, asked], [DAILY, [["2024-03-04", "commit-4"]]]);
  },

  async "a version that is updated equals one that is measured"(rig) {
    const rows = (...ids: number[]) => ids.map((id) => ({ id, text: `of ${ids}` }));
    await rig.publish(rows(1, 2, 3));
    await rig.publish(rows(4), { mode: { kind: "append" } });
    await rig.publish(rows(2, 5), { mode: { kind: "merge", key: ["id"] } });
    const [updated] = (await rig.publish(rows(3, 3), { mode: { kind: "replaceBy", columns: ["id"] } })).entries;
    const [measured] = (
      await rig.publish(await rig.query(`select * from ${rig.dialect.table(rig.table)}`, rig.defaults.schema))
    ).entries;
    assert.deepEqual([updated?.rows, updated?.version], [6, measured?.version]);
  },

  async "a version follows the content and not its order"(rig) {
    rig.defaults.schema = { id: t.int32(), price: t.decimal(9, 2), text: t.string() };
    const versionOf = async (...rows: [number, string, string | null][]) =>
      (await rig.publish(rows.map(([id, price, text]) => ({ id, price, text })))).entries[0]?.version;
    const versions = [
      await versionOf([1, "1", ""], [2, "2", ""]),
      await versionOf([1, "2", ""], [2, "1", ""]),
      await versionOf([1, "-1", ""], [2, "2", ""]),
      await versionOf([1, "1", null], [2, "2", ""]),
      await versionOf([1, "1", ""], [2, "2", ""], [2, "2", ""], [2, "2", ""]),
    ];
    assert.equal(new Set(versions).size, versions.length);
    assert.equal(await versionOf([2, "2", ""], [1, "1", ""]), versions[0]);
  },

  async "a version counts rows of zeros, and tells a zero from null and from the values beside it"(rig) {
    const cases: [ColumnType, unknown, ...unknown[]][] = [
      ...[t.int32(), t.int64(), t.float64(), t.decimal(9, 0), t.decimal(19, 0)].map(
        (type): [ColumnType, ...[string, string, string]] => [type, "0", "1", "-1"],
      ),
      [t.decimal(38, 2), "0", "0.01", "-0.01"],
      [t.decimal(19, 19), "0", "-0.0000000000000000001"],
      [t.boolean(), false, true],
      [t.string(), "", " "],
      [t.date(), "1970-01-01", "2000-01-01"],
      [t.timestamp(), "1970-01-01T00:00:00Z", "2000-01-01T00:00:00Z"],
    ];
    for (const [type, zero, ...others] of cases) {
      const tables = [[], [zero], [zero, zero], [null], ...others.map((other) => [other])];
      const versions = new Set<unknown>();
      for (const values of tables) {
        const rows = values.map((n) => ({ n }));
        versions.add((await rig.publish(rows, { schema: { n: type } })).entries[0]?.version);
      }
      assert.equal(versions.size, tables.length, type.kind);
    }
  },

  async "a table with no rows is told from one with some"(rig) {
    await rig.publish([{ id: 1 }]);
    assert.deepEqual([await rig.handle.emptyAmong([rig.table]), await rig.handle.emptyAmong([])], [[], []]);
    await rig.publish([]);
    assert.deepEqual(await rig.handle.emptyAmong([rig.table]), [rig.table]);
  },

  async "work is kept apart from tables, and from other work of its name"(rig) {
    const work = { kind: "task", pipeline: "suite", asset: "things" } as const;
    const entry = (key: string, version: string) => ({ ...ENTRY, key, version });
    await rig.handle.note(
      [entry("it's", "1"), entry("other", "2")].map((each) => ({ work, runId: "run", entry: each })),
    );
    await rig.handle.note([
      { work, runId: "run", entry: entry("it's", "3") },
      { work: { ...work, kind: "export" }, runId: "run", entry: entry("it's", "4") },
    ]);
    await rig.reopen();
    assert.deepEqual(await rig.handle.work([work, { ...work, pipeline: "another" }]), [
      { work, entries: [entry("other", "2"), entry("it's", "3")] },
    ]);
    assert.deepEqual((await rig.handle.work([work], ["it's"]))[0]?.entries.at(-1), entry("it's", "3"));
    const history = await rig.handle.history(work);
    assert.deepEqual([history.map(({ version }) => version), await rig.handle.ledger()], [["1", "2", "3"], []]);
    assert.ok(history.every(({ committedAt }) => Math.abs(committedAt - Date.now()) < 3_600_000));
  },

  async "an amendment replaces entries, and is no part of their history"(rig) {
    const work = { kind: "task", pipeline: "suite", asset: "things" } as const;
    await rig.handle.note([{ work, runId: "run", entry: ENTRY }]);
    const { entries } = await rig.publish([{ id: 1 }], { state: 1 });
    const amended = (entry: LedgerEntry) => ({ ...entry, fingerprint: { digest: "g", parts: { logic: "l" } } });
    const amend = (forgetsState: boolean) =>
      rig.handle.amend(
        [
          { of: rig.table, entries: entries.map(amended), forgetsState },
          { of: work, entries: [amended(ENTRY)] },
        ],
        { runId: "later", token: rig.lease.token },
      );
    await amend(false);
    await rig.reopen();
    assert.deepEqual((await rig.handle.ledger([rig.table]))[0]?.entries, entries.map(amended));
    assert.deepEqual((await rig.handle.work([work]))[0]?.entries, [amended(ENTRY)]);
    for (const of of [rig.table, work]) assert.equal((await rig.handle.history(of)).length, 1);
    assert.equal((await rig.handle.state(rig.table, {}))?.value, 1);
    await amend(true);
    assert.equal(await rig.handle.state(rig.table, {}), undefined);
    await rig.expect([{ id: 1, text: null }]);
  },

  async "what is known of a source's fields lasts until a commit tells more"(rig) {
    const publish = (fields?: string) => rig.publish([], { verify: async () => ({ fields }) });
    for (const fields of ["first", "it's\\", undefined]) await publish(fields);
    await rig.reopen();
    assert.deepEqual(await rig.handle.fields(rig.table), new Map([["", "it's\\"]]));
  },

  async "each scope has a state, which is exact and goes with the rows"(rig) {
    const scope = { column: "text", value: "a" };
    const value = { cursor: 2n ** 63n - 1n, file: "it's\\\n" };
    for (const _ of [1, 2]) await rig.publish([], { scope, mode: { kind: "append" }, state: value });
    await rig.reopen();
    assert.deepEqual(
      [await rig.handle.state(rig.table, { scope }), await rig.handle.state(rig.table, {})],
      [{ value, checkpoints: 2 }, undefined],
    );
    await rig.publish([]);
    assert.equal(await rig.handle.state(rig.table, { scope }), undefined);
  },

  async "checkpoints go on counting when a commit replaces the table and its state"(rig) {
    for (const value of [1, 2]) await rig.publish([{ id: value }], { state: value });
    assert.deepEqual(await rig.handle.state(rig.table, {}), { value: 2, checkpoints: 2 });
  },

  async "a dead letter is kept whole, for as long as its row would have been"(rig) {
    const deadLetters = () => rig.handle.deadLetters(rig.table);
    const [a, b] = [deadLetter("a", { key: '["1"]' }), deadLetter("b", { key: '["2"]', column: "text", hint: "h" })];
    rig.defaults.mode = { kind: "merge", key: ["id"] };
    await rig.publish([], { deadLetters: { add: [a, b] } });
    await rig.reopen();
    await rig.publish([{ id: 1 }], { deadLetters: { add: [{ ...b, id: "again" }] } });
    assert.deepEqual(await deadLetters(), [
      { ...a, superseded: true },
      { ...b, id: "again" },
    ]);
    await rig.publish([], { deadLetters: { add: [], resolve: ["a"] } });
    assert.deepEqual(
      (await deadLetters()).map(({ id }) => id),
      ["again"],
    );
    await rig.publish([], { mode: { kind: "replace" } });
    assert.deepEqual(await deadLetters(), []);
  },

  async "a merge supersedes the dead letters of its own commit, but for the newest"(rig) {
    const add = [deadLetter("a", { key: '["1"]' }), deadLetter("b", { key: '["1"]' })];
    await rig.publish([{ id: 1 }], { mode: { kind: "merge", key: ["id"] }, deadLetters: { add, newest: ["b"] } });
    assert.deepEqual(await rig.handle.deadLetters(rig.table), [{ ...add[0], superseded: true }, add[1]]);
    assert.deepEqual(await rig.handle.countDeadLetters([{ ...rig.table, name: "other" }, rig.table]), [0, 2]);
  },

  async "a merge that clears keeps neither rows nor dead letters, but its state"(rig) {
    rig.defaults.mode = { kind: "merge", key: ["id"] };
    await rig.publish([{ id: 1 }, { id: 2 }], {
      deadLetters: { add: [deadLetter("a", { key: '["3"]' })] },
      state: 1,
    });
    const rows = ["a", "b"].map((text) => ({ id: 2, text }));
    const { entries } = await rig.publish([], {
      async stage(stage) {
        stage.clear({});
        await stage.write({ rows });
      },
    });
    await rig.expect(rows.slice(1));
    assert.deepEqual(
      [entries[0]?.rows, await rig.handle.deadLetters(rig.table), (await rig.handle.state(rig.table, {}))?.value],
      [1, [], 1],
    );
  },
};
