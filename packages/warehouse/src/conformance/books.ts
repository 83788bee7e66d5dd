import assert from "node:assert/strict";
import { t } from "@segmentstream/schema";
import type { DeadLetter } from "../contract/ledger.js";
import { type Cases, daysOf } from "./rig.js";

const letter = (id: string, more?: Partial<DeadLetter>): DeadLetter => ({
  ...{
    id,
    runId: "run",
    rejectedAt: "2024-03-01T00:00:00.000000Z",
    partition: "",
    scope: "",
    origin: "line 1",
    column: null,
  },
  ...{ reason: "it's wrong", raw: `${id}\t'"\\\0\n`, hint: null, key: null, superseded: false, ...more },
});

export const bookCases: Cases = {
  async "the ledger has the latest entry of each day, until the table is built anew"(rig) {
    const { table } = rig;
    const schema = { day: t.date() };
    assert.deepEqual(await rig.handle.ledger([table]), []);
    await rig.publish([], { schema, layout: "daily", commitId: "a", days: daysOf("2024-03-04", "2024-03-05") });
    await rig.publish([{ day: "2024-03-04" }], { schema, layout: "daily", commitId: "b", days: daysOf("2024-03-04") });
    await rig.reopen();
    const [record] = await rig.handle.ledger([table]);
    assert.deepEqual(
      [record?.table, record?.pipeline, record?.asset, record?.layout, JSON.stringify(record?.schema)],
      [table, "suite", "things", "daily", JSON.stringify(schema)],
    );
    const latest = Object.fromEntries(
      record?.entries.map(({ key, commitId, rows, inputs }) => [key, [commitId, rows, inputs]]) ?? [],
    );
    assert.deepEqual(latest, {
      "2024-03-04": ["b", 1, "inputs of 2024-03-04"],
      "2024-03-05": ["a", 0, "inputs of 2024-03-05"],
    });
    const { entries } = await rig.publish([]);
    assert.deepEqual((await rig.handle.ledger())[0]?.entries, entries);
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

  async "a note is kept with no table"(rig) {
    const table = { schema: "task of suite", name: "work" };
    await rig.handle.note([
      {
        table,
        commitId: "c",
        runId: "run",
        pipeline: "suite",
        asset: "work",
        fingerprint: "f",
        key: "it's",
        rows: 0,
        version: "v",
        inputs: "",
      },
    ]);
    await rig.reopen();
    assert.deepEqual(
      (await rig.handle.ledger([table]))[0]?.entries.map(({ key, version }) => [key, version]),
      [["it's", "v"]],
    );
  },

  async "each scope has a state, which is exact and goes with the rows"(rig) {
    const scope = { column: "text", value: "a" };
    const value = { cursor: 2n ** 63n - 1n, file: "it's\\\n" };
    for (const _ of [1, 2]) await rig.publish([], { scope, mode: { kind: "append" }, state: async () => value });
    await rig.reopen();
    assert.deepEqual(
      [await rig.handle.state(rig.table, { scope }), await rig.handle.state(rig.table, {})],
      [{ value, checkpoints: 2 }, undefined],
    );
    await rig.publish([]);
    assert.equal(await rig.handle.state(rig.table, { scope }), undefined);
  },

  async "checkpoints go on counting when a commit replaces the table and its state"(rig) {
    for (const value of [1, 2]) await rig.publish([{ id: value }], { state: async () => value });
    assert.deepEqual(await rig.handle.state(rig.table, {}), { value: 2, checkpoints: 2 });
  },

  async "a dead letter is kept whole, for as long as its row would have been"(rig) {
    const letters = () => rig.handle.deadLetters(rig.table);
    const [a, b] = [letter("a", { key: '["1"]' }), letter("b", { key: '["2"]', column: "text", hint: "h" })];
    rig.defaults.mode = { kind: "merge", key: ["id"] };
    await rig.publish([], { letters: () => ({ add: [a, b] }) });
    await rig.reopen();
    await rig.publish([{ id: 1 }], { letters: () => ({ add: [{ ...b, id: "again" }] }) });
    assert.deepEqual(await letters(), [
      { ...a, superseded: true },
      { ...b, id: "again" },
    ]);
    await rig.publish([], { letters: () => ({ add: [], resolve: ["a"] }) });
    assert.deepEqual(
      (await letters()).map(({ id }) => id),
      ["again"],
    );
    await rig.publish([], { mode: { kind: "replace" } });
    assert.deepEqual(await letters(), []);
  },

  async "a merge supersedes the letters of its own commit, but for the newest"(rig) {
    const add = [letter("a", { key: '["1"]' }), letter("b", { key: '["1"]' })];
    await rig.publish([{ id: 1 }], { mode: { kind: "merge", key: ["id"] }, letters: () => ({ add, newest: ["b"] }) });
    assert.deepEqual(await rig.handle.deadLetters(rig.table), [{ ...add[0], superseded: true }, add[1]]);
  },

  async "a merge that clears keeps neither rows nor letters, but its state"(rig) {
    rig.defaults.mode = { kind: "merge", key: ["id"] };
    await rig.publish([{ id: 1 }, { id: 2 }], {
      letters: () => ({ add: [letter("a", { key: '["3"]' })] }),
      state: async () => 1,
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
