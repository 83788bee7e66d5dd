import assert from "node:assert/strict";
import { t } from "@segmentstream/schema";
import { type LedgerEntry, NO_PROVENANCE, prunedWorkOf, type WorkName } from "../contract/ledger.js";
import { type Cases, DAILY, daysOf, type Particulars, type Rig } from "./rig.js";

const DAYS = ["2024-03-04", "2024-03-05", "2024-03-06"];
const WORKS = (["task", "export", "preview"] as const).map(
  (kind): WorkName => ({ kind, pipeline: "suite", asset: "a" }),
);
const ENTRY = { scope: "", rows: 0, version: "v", fingerprint: { digest: "f" }, ...NO_PROVENANCE };

function prune({ handle, table, lease }: Rig, more: { before?: Date; mostRows?: number; pipeline?: string } = {}) {
  const pruning = {
    pipeline: "suite",
    tables: [table],
    before: new Date(Date.now() + 60_000),
    mostRows: 1000,
    ...more,
  };
  return handle.pruneLedger(pruning, { runId: "run", token: lease.token });
}

const commitsOf = async (rig: Rig, of: Parameters<Rig["handle"]["history"]>[0] = rig.table) =>
  (await rig.handle.history(of)).map(({ commitId }) => commitId);

/** All that is ever asked of the metadata. */
async function conclusions({ handle, table }: Rig): Promise<unknown> {
  const inOrder = (items: readonly unknown[]) => items.map((item) => JSON.stringify(item)).sort();
  const delivered = await handle.history(WORKS[1] as WorkName);
  return {
    ledger: await handle.ledger([table]),
    ofOneDay: await handle.ledger([table], DAYS.slice(0, 1)),
    work: await handle.work(WORKS),
    fields: inOrder([...(await handle.fields(table))]),
    state: await handle.state(table, {}),
    lastCommits: inOrder(await handle.lastCommits(table, ["", ...DAYS])),
    lastOfWork: inOrder(await handle.lastCommits(WORKS[0] as WorkName, DAYS)),
    lastWritten: (await handle.history(table)).at(-1),
    unrecorded: delivered.filter(({ migratedFrom }) => migratedFrom),
    byDefinition: ["f", "g"].map((digest) => delivered.findLast(({ fingerprint }) => fingerprint.digest === digest)),
    previews: await handle.history(WORKS[2] as WorkName),
  };
}

/** Random writes of every sort, the same for a seed. */
function writer(rig: Rig, seed: number): () => Promise<unknown> {
  let [state, count] = [seed, 0];
  function pick<Item>(...items: Item[]): Item {
    state = (state * 48_271) % 2_147_483_647;
    return items[(state >> 8) % items.length] as Item;
  }
  function publish(keys: string[], more: Particulars) {
    const provenance = new Map(keys.map((key) => [key, NO_PROVENANCE]));
    const stored = pick({}, { fields: `{"seen":${++count}}` }, { state: { value: count, checkpoints: count } });
    return rig.publish([], { ...more, verify: async () => ({ provenance, ...(keys[0] === "" && stored) }) });
  }
  function ofDays() {
    const keys = DAYS.slice(pick(0, 1, 2)).slice(0, pick(1, 2));
    return publish(keys, { schema: { day: t.date() }, partitioning: DAILY, range: daysOf(...keys) });
  }
  const whole = () =>
    publish(
      [""],
      pick<Particulars>({}, { mode: { kind: "append" } }, { scope: { column: "text", value: pick("x", "y") } }),
    );
  const noteOf = () => {
    const sort = pick({}, {}, { fingerprint: { digest: "g" } }, { migratedFrom: 1 });
    const entry: LedgerEntry = { ...ENTRY, key: pick(...DAYS.slice(1)), commitId: `note-${++count}`, ...sort };
    return { work: pick(...WORKS), runId: "run", entry };
  };
  async function amend() {
    const entries = (await rig.handle.ledger([rig.table]))[0]?.entries.slice(0, 1) ?? [];
    const { work, entry } = noteOf();
    const amendments = [
      { of: rig.table, entries: entries.map((each) => ({ ...each, checks: [`check-${++count}`] })) },
      { of: work, entries: [entry] },
    ];
    await rig.handle.amend(amendments, { runId: "run", token: rig.lease.token });
  }
  const note = () => rig.handle.note(Array.from({ length: 6 }, noteOf));
  // Mostly one layout, since a change of it voids all that came before.
  const [usual, other] = seed % 2 ? [ofDays, whole] : [whole, ofDays];
  return () => pick<() => Promise<unknown>>(usual, usual, usual, usual, usual, other, amend, amend, note, note)();
}

export const pruningCases: Cases = {
  async "nothing that is concluded changes, whatever was written"(rig) {
    for (const seed of [20_240, 77_003]) {
      const write = writer(rig, seed);
      for (const mostRows of [2, 1000]) {
        for (let count = 0; count < 10; count++) await write();
        const before = await conclusions(rig);
        await prune(rig, { mostRows });
        assert.deepEqual(await conclusions(rig), before, `With the seed ${seed} and at most ${mostRows} rows`);
      }
    }
    assert.equal((await rig.handle.work([prunedWorkOf("suite", "things")])).length, 1);
  },

  async "only the pipeline's old, superseded commits go, oldest first, and the latest is still not applied twice"(rig) {
    const append = (commitId: string) => rig.publish([{ id: 1, text: "a" }], { commitId, mode: { kind: "append" } });
    const [task, ids] = [WORKS[0] as WorkName, ["a", "b", "c", "d", "e"]];
    for (const commitId of ids) await append(commitId);
    await rig.handle.note(
      ids.map((commitId) => ({ work: task, runId: "run", entry: { ...ENTRY, key: "", commitId } })),
    );
    const times = (await rig.handle.history(rig.table)).map(({ committedAt }) => committedAt);
    await prune(rig, { before: new Date(times[0] as number) });
    await prune(rig, { pipeline: "another" });
    assert.deepEqual([await commitsOf(rig), await commitsOf(rig, task)], [ids, ids]);
    // The first built the table anew.
    await prune(rig, { mostRows: 2 });
    assert.deepEqual([await commitsOf(rig), await commitsOf(rig, task)], [["a", "d", "e"], ids.slice(2)]);
    await prune(rig);
    assert.deepEqual([await commitsOf(rig), await commitsOf(rig, task)], [["a", "e"], ["e"]]);
    const [noted] = await rig.handle.work([prunedWorkOf("suite", "things")]);
    assert.equal(Date.parse(noted?.entries[0]?.version ?? ""), times[3]);
    await rig.reopen();
    assert.equal((await append("e")).applied, false);
  },
};
