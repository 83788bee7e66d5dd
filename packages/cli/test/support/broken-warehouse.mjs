import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Ways to publish that give the right tables, unless the run is cut short. */
const PUBLISHERS = {
  /** Empties the table in a commit of its own. */
  async atomicity(handle, change, token, signal) {
    const emptying = { ...change, commitId: `${change.commitId} emptied`, stage: async () => {}, verify: undefined };
    await handle.publish(emptying, token, signal);
    return handle.publish(change, token, signal);
  },
  /** Does not know a commit that it has made. */
  idempotence: (handle, change, token, signal) =>
    handle.publish({ ...change, commitId: `${change.commitId} ${process.pid}` }, token, signal),
  /** Has a folder that nothing sweeps. */
  async sweeping(handle, change, token, signal) {
    const folder = mkdtempSync(join(tmpdir(), "segmentstream-"));
    return handle.publish(change, token, signal).finally(() => rmSync(folder, { recursive: true }));
  },
};

export const broken = (warehouse) => ({
  ...warehouse,
  async open(options) {
    const handle = await warehouse.open(options);
    return { ...handle, publish: (...args) => PUBLISHERS[process.env.BREAK](handle, ...args) };
  },
});
