import { pipeline, t } from "@segmentstream/core";
import { expect } from "vitest";
import { scratchFolder } from "../../../core/test/support.js";
import { postgres } from "../../src/postgres.js";
import { postgresTest } from "./server.js";

const test = postgresTest();

test("a table whose rows a policy hides is not taken for one that was emptied", async ({ database }) => {
  const shop = pipeline("shop").source("log", (s) =>
    s
      .schema({ id: t.int32() })
      .append()
      .rows(() => [{ id: 1 }]),
  );
  const stateAs = async (url: string) =>
    (await shop.status({ stateDir: scratchFolder(), warehouse: postgres(url) })).assets[0]?.state;
  await shop.run({ stateDir: scratchFolder(), warehouse: postgres(database.url) });
  const reader = `reader_${Math.random().toString(36).slice(2)}`;
  await database.sql(
    `create role ${reader} login in role pg_read_all_data; alter table bronze.log enable row level security`,
  );
  expect(await stateAs(database.url.replace("tester", reader))).toBe("fresh");
  await database.sql("delete from bronze.log");
  expect(await stateAs(database.url)).toBe("stale");
});
