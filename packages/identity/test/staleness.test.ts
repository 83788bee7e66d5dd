import { pipeline, t } from "@segmentstream/core";
import { expect, test } from "vitest";
import { scratchFolder } from "../../core/test/support.js";
import { resolveIdentities } from "../src/index.js";
import { COLUMNS } from "./support/models.js";

const people = (maxVisitors: number) =>
  pipeline("people")
    .source("seen", (s) =>
      s
        .schema({ visitor: t.string(), key: t.string(), value: t.string(), at: t.timestamp() })
        .rows(() => ["a", "b", "c"].map((visitor) => ({ visitor, key: "user", value: "1", at: new Date(0) }))),
    )
    .model("persons", (m) =>
      m
        .from("seen")
        .schema({ visitor: t.string().notNull(), person: t.string().notNull(), fallback: t.string() })
        .query((db, context) =>
          resolveIdentities(db, context, { ...COLUMNS, keys: { user: { kind: "deterministic", maxVisitors } } }),
        ),
    );

test("a change of the rules makes the model stale, though its function's text is the same", async () => {
  const place = { stateDir: scratchFolder() };
  async function personsUnder(maxVisitors: number) {
    const { steps } = await people(maxVisitors).run({ ...place, partitions: "stale" });
    const rows = await people(maxVisitors).read("persons", place);
    return [steps.map(({ asset }) => asset), new Set(rows.map(({ person }) => person)).size];
  }
  expect(await personsUnder(5)).toEqual([["seen", "persons"], 1]);
  expect(await personsUnder(5)).toEqual([[], 1]);
  expect(await personsUnder(2)).toEqual([["persons"], 3]);
});
