import { t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { expect } from "vitest";
import { fromS3 } from "../../src/s3.js";
import { project } from "../files/support.js";
import { minioTest } from "./minio.js";
import { refusal, relayTo } from "./relay.js";
import { csv, idsFrom } from "./support.js";

const test = minioTest();
const STALE = { partitions: "stale" };
const DAYS = ["2024-02-28", "2024-02-29", "2024-03-01"];
const rowOf = (day: string, id: number) => `day,id\n${day},${id}\n`;

const byDay = (...reader: Parameters<typeof fromS3>) =>
  project()((s) =>
    s
      .schema({ day: t.date(), id: t.int32() })
      .partitionBy("day", daily("2024-02-28").until("2024-03-01"))
      .load(fromS3(...reader)),
  );

test("a source is stale when an object changes, and not when it is uploaded again or reached another way", async ({
  bucket,
}) => {
  await bucket.put({ "a.csv": csv(1) });
  const [warehouse, relay] = [project(), await relayTo(bucket)];
  await idsFrom(fromS3(`${bucket.url}/*.csv`, bucket.access), { warehouse }).run();
  const source = idsFrom(fromS3(`${bucket.url}/*.csv`, relay.access), { warehouse });
  await bucket.put({ "a.csv": csv(1) });
  expect((await source.status()).state).toBe("fresh");
  await bucket.put({ "a.csv": csv(2) });
  expect((await source.status()).state).toBe("stale");
  expect(relay.take(/^GET [^?]/)).toEqual([]);
  await source.run(STALE);
  expect(await source.ids()).toEqual([2]);
  await bucket.delete("a.csv");
  expect((await source.status()).state).toBe("outdated");
});

for (const [path, name] of [
  ["in/{day}.csv", "in/DAY.csv"],
  ["in/{day}/", "in/DAY/x/a.csv"],
  ["in/*/{day}.csv", "in/2024-02-28/DAY.csv"],
] as const) {
  test(`the status of ${path} takes one listing, and only the day that changed is stale`, async ({ bucket }) => {
    const nameOf = (day: string) => name.replace("DAY", day);
    await bucket.put(Object.fromEntries(DAYS.map((day) => [nameOf(day), rowOf(day, 1)])));
    const relay = await relayTo(bucket);
    const source = byDay(`${bucket.url}/${path}`, relay.access);
    await source.run(STALE);
    await bucket.put({ [nameOf("2024-02-29")]: rowOf("2024-02-29", 2) });
    relay.take(/./);
    expect(await source.status()).toMatchObject({ fresh: ["2024-02-28", "2024-03-01"], stale: ["2024-02-29"] });
    expect(relay.take(/./)).toHaveLength(1);

    await source.run({ partitions: { keys: ["2024-02-29"] } });
    if (!path.includes("*")) expect(relay.take(/./).filter((line) => !line.includes("2024-02-29"))).toEqual([]);
    expect((await source.status()).fresh).toEqual(DAYS);
  });
}

test("credentials that may not list are asked for each day's object", async ({ bucket }) => {
  await bucket.put(Object.fromEntries(DAYS.map((day) => [`${day}.csv`, rowOf(day, 1)])));
  const relay = await relayTo(bucket, ({ line }) =>
    line.includes("list-type") ? refusal(403, "AccessDenied") : undefined,
  );
  const source = byDay(`${bucket.url}/{day}.csv`, relay.access);
  await source.run(STALE);
  await bucket.put({ "2024-03-01.csv": rowOf("2024-03-01", 2) });
  expect(await source.status()).toMatchObject({ fresh: ["2024-02-28", "2024-02-29"], stale: ["2024-03-01"] });

  relay.revive(() => refusal(403, "AccessDenied"));
  expect((await source.status()).unknown).toEqual(DAYS);
});

test("an incremental source is stale for a new object, and not for one that is renamed or deleted", async ({
  bucket,
}) => {
  await bucket.put({ "a.csv": csv(1), "b.csv": csv(2) });
  const source = idsFrom(fromS3(`${bucket.url}/*.csv`, bucket.access), { incremental: true });
  await source.run();
  await bucket.put({ "z.csv": csv(1) });
  for (const name of ["a.csv", "b.csv"]) await bucket.delete(name);
  expect((await source.status()).state).toBe("fresh");
  await bucket.put({ "c.csv": csv(3) });
  await source.run(STALE);
  expect((await source.ids()).sort()).toEqual([1, 2, 3]);
  expect((await source.status()).state).toBe("fresh");
});
