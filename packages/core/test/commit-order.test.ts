import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { daily } from "@segmentstream/partitions";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { describe, expect, it } from "vitest";
import { pipeline, t, type Warehouse } from "../src/index.js";
import { gate, scratchFolder } from "./support.js";

/** Answers the commit that creates a table only after the next commit to that table. */
const answeringLate = (warehouse: Warehouse, asset: string): Warehouse => ({
  ...warehouse,
  async open(options) {
    const handle = await warehouse.open(options);
    const overtaken = gate();
    return {
      ...handle,
      async publish(change, token, signal) {
        const receipt = await handle.publish(change, token, signal);
        if (change.asset !== asset) return receipt;
        if (receipt.anew) await overtaken.opened.then(nextTurn);
        else overtaken.open();
        return receipt;
      },
    };
  },
});

const days = daily("2024-01-01").until("2024-01-02");
const schema = { day: t.date(), account: t.string().notNull() };

const byDay = pipeline("p").source("s", (s) =>
  s
    .schema(schema)
    .partitionBy("day", days)
    .rows(({ partition }) => [{ day: partition.first, account: "a" }]),
);

const byAccount = pipeline("p").source("s", (s) =>
  s
    .schema(schema)
    .each("account", ["a", "b"])
    .rows(({ each }) => [{ day: "2024-01-01", account: each }]),
);

describe.each([
  ["days", byDay],
  ["values of each", byAccount as unknown as typeof byDay],
])("%s whose commits are answered out of order", (_, base) => {
  it("all count as built, and what read them is fresh", async () => {
    const shop = base
      .model("total", (m) => m.fromAll("s").schema({ n: t.int64() }).sql("select count(*) as n from s"))
      .model("daily", (m) =>
        m.from("s").schema(schema).partitionBy("day", days).sql("select * from s where day between $first and $last"),
      );
    const stateDir = scratchFolder();
    const place = { stateDir, warehouse: answeringLate(duckdb(join(stateDir, "w.duckdb")), "s") };
    await shop.run({ ...place, partitions: "stale", concurrency: 2 });
    expect(await shop.read("total", place)).toEqual([{ n: 2n }]);
    expect((await shop.plan({ ...place, partitions: "stale" })).steps).toEqual([]);
  });
});
