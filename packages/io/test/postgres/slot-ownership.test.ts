import { cpSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pipeline, type RunOptions, t } from "@segmentstream/core";
import { postgres } from "@segmentstream/warehouse/postgres";
import { expect, onTestFinished } from "vitest";
import { fromPostgres } from "../../src/postgres.js";
import { folder } from "../files/support.js";
import { type Database, failureOf, LOGICAL, postgresTest } from "./support.js";

const test = postgresTest(LOGICAL);

/** A captured table that gains a row before each run. */
async function captured({ url, sql }: Database, readerUrl = url) {
  await sql("create table a (id serial primary key); insert into a default values");
  const called = (name: string) =>
    pipeline(name)
      .source("a", (s) =>
        s
          .schema({ id: t.int32().notNull() })
          .mergeOn("id")
          .load(fromPostgres(readerUrl, { table: "a", changes: true })),
      )
      .target("dev");
  return {
    /** Gives how many rows it loaded: one, unless it copied the table. */
    async sync(options: RunOptions, name = "shop"): Promise<number | undefined> {
      await sql("insert into a default values");
      return (await called(name).run(options as never)).steps[0]?.rows;
    },
    refusal: (options: RunOptions, name = "shop") => failureOf(called(name).run(options as never)),
    serve: (stateDir: string) => called("shop").serve({ stateDir }),
    slots: async () => (await sql("select from pg_replication_slots where database = current_database()")).length,
  };
}

test("a laptop leaves production's slot alone, also with a copy of its warehouse, and follows its own under a target", async ({
  database,
}) => {
  const { sync, refusal, slots } = await captured(database);
  const [prod, laptop, copy] = [{ stateDir: folder() }, { stateDir: folder() }, { stateDir: folder() }];
  expect(await sync(prod)).toBe(2);
  cpSync(prod.stateDir, copy.stateDir, { recursive: true });
  for (const place of [laptop, copy, { ...laptop, fullRefresh: true, yes: true }])
    expect(await refusal(place)).toMatchObject({ code: "slot_taken", message: expect.stringContaining(prod.stateDir) });
  expect(await sync(prod)).toBe(1);

  expect(await sync({ ...laptop, target: "dev" })).toBe(4);
  expect([await sync(prod), await slots()]).toEqual([2, 2]);
});

test("a server tells how far its slot is behind", async ({ database }) => {
  const { sync, serve } = await captured(database);
  const stateDir = folder();
  await sync({ stateDir });
  await database.sql("insert into a select from generate_series(1, 2000)");
  const server = await serve(stateDir);
  onTestFinished(() => server.stop());
  await expect
    .poll(async () => (await server.backlogs()).slots, { timeout: 30_000 })
    .toEqual([
      {
        server: expect.not.stringContaining("@"),
        slot: expect.stringMatching(/^segmentstream_shop_a_/),
        lagBytes: expect.toSatisfy((bytes) => bytes > 2000 * 50),
      },
    ]);
});

test("a prune names the slot that its table's source leaves behind", async ({ database }) => {
  const place = { stateDir: folder() };
  await (await captured(database)).sync(place);
  const [slot] = await database.sql("select slot_name from pg_replication_slots where database = current_database()");
  expect((await pipeline("shop").prune({ ...place, yes: true })).tables).toMatchObject([
    { slot: slot?.slot_name, kept: null },
  ]);
});

test("two Postgres warehouses do not share a slot", async ({ database }) => {
  const { sync, refusal } = await captured(database);
  const at = (prefix: string) => ({ stateDir: folder(), warehouse: postgres(database.url, { prefix }) });
  await sync(at("prod"));
  expect((await refusal(at("mine"))).code).toBe("slot_taken");
  expect(await sync(at("prod"))).toBe(1);
});

test("a slot stays its warehouse's through a move, a full refresh and a new start, and goes to whoever takes over", async ({
  database,
}) => {
  const { sync, refusal, slots } = await captured(database);
  const [first, moved, other] = [folder(), join(folder(), "moved"), folder()];
  await sync({ stateDir: first });
  renameSync(first, moved);
  expect(await sync({ stateDir: moved })).toBe(1);
  expect(await sync({ stateDir: moved, fullRefresh: true })).toBe(4);
  rmSync(moved, { recursive: true });
  expect(await sync({ stateDir: moved })).toBe(5);

  expect(await sync({ stateDir: other, takeOver: true })).toBe(6);
  expect((await refusal({ stateDir: moved })).code).toBe("slot_taken");
  expect([await sync({ stateDir: other }), await slots()]).toEqual([1, 1]);
});

test("a renamed pipeline goes on with its slot", async ({ database }) => {
  const { sync, slots } = await captured(database);
  const place = { stateDir: folder() };
  await sync(place, "old");
  expect([await sync({ ...place, takeOver: true }, "new"), await sync(place, "new")]).toEqual([1, 1]);
  await sync({ ...place, fullRefresh: true }, "new");
  expect(await slots()).toBe(1);
});

test("a slot with no record is the warehouse's that has its position", async ({ database }) => {
  const { sync, refusal } = await captured(database);
  const at = (prefix: string) => ({ stateDir: folder(), warehouse: postgres(database.url, { prefix }) });
  await sync(at(""));
  const [{ pubname }] = (await database.sql("select pubname from pg_publication")) as [{ pubname: string }];
  await database.sql(
    `comment on publication ${pubname} is null; update _segmentstream.state set state = state::jsonb - 'owner'`,
  );
  expect((await refusal(at("mine"))).code).toBe("slot_taken");
  expect(await sync(at(""))).toBe(1);
});
