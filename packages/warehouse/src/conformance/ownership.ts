import assert from "node:assert/strict";
import { t } from "@segmentstream/schema";
import type { Change, WriteMode } from "../contract/change.js";
import { type Cases, NEVER, WAITING } from "./rig.js";

const MODES: WriteMode[] = [
  { kind: "replace" },
  { kind: "append" },
  { kind: "merge", key: ["id"] },
  { kind: "replaceBy", columns: ["id"] },
  { kind: "history", key: ["id"], track: [], at: new Date(0) },
  { kind: "view" },
];

const ROWS = [{ id: 1, text: "only copy" }];

export const ownershipCases: Cases = {
  async "another pipeline's table is refused in every mode, before a row is asked for"(rig) {
    await rig.publish(ROWS);
    const stage: Change["stage"] = () => assert.fail("It asked for rows.");
    for (const isReopened of [false, true]) {
      if (isReopened) await rig.reopen();
      for (const more of [...MODES.map((mode) => ({ mode })), { draft: true }]) {
        await assert.rejects(rig.publish([], { ...more, pipeline: "rival", stage }), {
          code: "name_taken",
          message: /belongs to pipeline "suite"/,
        });
      }
    }
    await rig.expect(ROWS);
  },

  async "a draft does not take the place of a table that another pipeline has made meanwhile"(rig) {
    await rig.publish([{ id: 2 }], { draft: true });
    await rig.publish(ROWS, { pipeline: "rival" });
    await assert.rejects(rig.handle.promote(rig.claim, rig.lease.token, NEVER), { code: "name_taken" });
    await rig.expect(ROWS);
  },

  async "a table that is reassigned keeps its entries and its state, and changes its owner"(rig) {
    const { table } = rig;
    rig.defaults.mode = { kind: "append" };
    const { entries } = await rig.publish(ROWS, { state: 7 });
    await assert.rejects(rig.handle.reassign([table], "heir", "no token"), { code: "lease_lost" });
    await rig.handle.reassign([table], "heir", rig.lease.token);
    await assert.rejects(rig.publish([]), { code: "name_taken" });
    const [record] = await rig.handle.ledger([table]);
    assert.deepEqual([record?.pipeline, record?.entries], ["heir", entries]);
    await rig.publish([{ id: 2 }], { pipeline: "heir" });
    await rig.expect([...ROWS, { id: 2, text: null }]);
    assert.equal((await rig.handle.state(table, {}))?.value, 7);
  },

  async "the history has superseded entries too"(rig) {
    for (const commitId of ["first", "second"]) await rig.publish(ROWS, { commitId });
    assert.deepEqual(
      (await rig.handle.history(rig.table)).map(({ commitId }) => commitId),
      ["first", "second"],
    );
  },

  async "every handle gives the same site"(rig) {
    const site = await rig.handle.site();
    await rig.publish(ROWS);
    await rig.reopen();
    assert.deepEqual(await rig.handle.site(), site);
  },

  async "a name is leased as a table is, and its holder can be asked for"(rig) {
    const name = `job "it's" of pipeline "suite"`;
    const holder = () => rig.warehouse.holderOf(name, { stateDir: rig.folder });
    const lease = await rig.handle.lease([name], WAITING);
    assert.equal(await holder(), WAITING.holder);
    await rig.handle.requireLease(name, lease.token);
    await assert.rejects(rig.handle.requireLease(name, rig.lease.token), { code: "lease_lost" });
    await assert.rejects((await rig.open("write")).lease([name], WAITING), { code: "warehouse_busy" });
    await lease.release();
    assert.equal(await holder(), undefined);
    await assert.rejects(rig.handle.requireLease(name, lease.token), { code: "lease_lost" });
  },

  async "a promotion loses no dead letter whose record the draft lacks"(rig) {
    const deadLetter = (id: string, key: string | null) => ({
      ...{ id, runId: "run", rejectedAt: "2024-03-01T00:00:00.000000Z", partition: "", scope: "", origin: "" },
      ...{ column: null, reason: "", raw: `record ${id}`, hint: null, cursor: null, key, superseded: false },
    });
    const [mended, changed, keyless] = [deadLetter("a", '["1"]'), deadLetter("b", '["2"]'), deadLetter("c", null)];
    rig.defaults.mode = { kind: "merge", key: ["id"] };
    await rig.publish([], { deadLetters: { add: [mended, changed, keyless] } });
    const mustKeep = { columns: ["id"], key: { id: t.int32() } };
    const promote = () => rig.handle.promote({ ...rig.claim, mustKeep }, rig.lease.token, NEVER);

    await rig.publish([{ id: 9 }], { draft: true });
    await assert.rejects(promote(), { code: "would_discard", message: /3 dead letters/ });
    await rig.publish([{ id: 1 }], { draft: true, deadLetters: { add: [deadLetter("again", '["2"]')] } });
    await assert.rejects(promote(), { code: "would_discard", message: /1 dead letter / });
    await rig.publish([], { draft: true, deadLetters: { add: [keyless] } });
    await promote();
    assert.equal((await rig.handle.deadLetters(rig.table)).length, 2);
  },
};
