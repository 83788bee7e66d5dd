import { postgres } from "@segmentstream/warehouse/postgres";
import { describe, expect } from "vitest";
import { postgresTest } from "../../warehouse/test/postgres/server.js";
import { type Delivery, type Outgoing, pipeline, t } from "../src/index.js";
import { failedRun, scratchFolder } from "./support.js";

// On Postgres an open read locks its table, so whatever drops that table must first end the read.

const test = postgresTest();

const never = new Promise<never>(() => {});
const firstPage = ({ rows }: Outgoing) => rows[Symbol.asyncIterator]().next();

const exporting = (write: Delivery["write"], timeout: "1s" | "1h" = "1h") =>
  pipeline("p")
    .source("numbers", (s) => s.schema({ n: t.int32() }).rows(() => [{ n: 1 }]))
    .export("out", (e) =>
      e
        .from("numbers")
        .timeout(timeout)
        .write({ describe: () => "out", open: async () => ({ write, commit: async () => {}, abort: async () => {} }) }),
    );

describe("an export whose destination is still reading ends, and leaves no scratch table", () => {
  const cases = {
    "when that returns": {
      shop: () => exporting(async (data) => void (await firstPage(data))),
      ending: { status: "succeeded" },
    },
    "when that throws": {
      shop: () => exporting((data) => firstPage(data).then(() => Promise.reject(new Error("No room.")))),
      ending: { status: "failed", error: { code: "export_failed" } },
    },
    "at its timeout": {
      shop: () => exporting((data) => firstPage(data).then(() => never), "1s"),
      ending: { status: "failed", error: { code: "timeout" } },
    },
    "when the run is cancelled": {
      shop: (cancel: () => void) =>
        exporting((data) =>
          firstPage(data)
            .then(cancel)
            .then(() => never),
        ),
      ending: { status: "cancelled" },
    },
  };

  test.for(Object.entries(cases))("%s", async ([, { shop, ending }], { database }) => {
    const run = new AbortController();
    const options = { warehouse: postgres(database.url), stateDir: scratchFolder(), signal: run.signal };
    const running = shop(() => run.abort()).run(options);
    const { steps } = await (ending.status === "succeeded" ? running : failedRun(running));
    expect(steps.at(-1)).toMatchObject(ending);
    expect(await database.sql("select tablename from pg_tables where tablename ~ '^_ss_scratch'")).toEqual([]);
  });
});
