import { inspect } from "node:util";
import { pipeline, type RunError, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { OAuth2Client } from "google-auth-library";
import { describe, expect, test, vi } from "vitest";
import { failureOf, jobsOf, METADATA_TABLES, placeOn, sorted, tablesIn } from "./support/runs.js";
import { type Fault, useStandIn } from "./support/stand-in.js";

const standIn = useStandIn();

const COMMIT = /insert into `stand-in.bronze.log`/;
const never = new Promise(() => {});

/** Appends, so that anything which is done twice shows. */
const logOf = (...ids: number[]) =>
  pipeline("faults").source("log", (s) =>
    s
      .schema({ id: t.int32() })
      .append()
      .retry({ attempts: 1 })
      .rows(() => ids.map((id) => ({ id }))),
  );

async function afterOneRun(options = {}) {
  const place = placeOn(standIn(), options);
  await logOf(1).run(place);
  return { place, ids: async () => (await logOf().read("log", place)).map(({ id }) => id).sort() };
}

const submissions = (pattern: RegExp): string[] =>
  standIn().requests.flatMap(({ job, body }) => (pattern.test(job) ? body.jobReference.jobId : []));

describe("a fault that may pass", () => {
  const CONFLICT = "Transaction is aborted due to concurrent update against table stand-in:bronze.log.";

  test.for<[string, RegExp, Fault, "the same id" | "a new id"]>([
    ["a lost reply to a commit", COMMIT, { losesReply: true }, "the same id"],
    ["a lost reply to a load", /^load$/, { losesReply: true }, "the same id"],
    ["a rate limit", COMMIT, { refuses: [403, "rateLimitExceeded"] }, "the same id"],
    ["a backend error in an upload", /^load$/, { refuses: [503, "backendError"] }, "the same id"],
    ["a job that is done and has failed", COMMIT, { fails: "jobBackendError" }, "a new id"],
    ["a job that fails after its commit", COMMIT, { fails: "jobInternalError", afterWork: true }, "a new id"],
    ["a load that hit a rate limit", /^load$/, { fails: "jobRateLimitExceeded" }, "a new id"],
    ["a conflict between transactions", COMMIT, { fails: "invalidQuery", message: CONFLICT }, "a new id"],
  ])("%s adds the rows once", async ([, pattern, fault, resent]) => {
    const { place, ids } = await afterOneRun();
    standIn().requests.length = 0;
    standIn().inject(pattern, fault);
    expect((await logOf(2, 3).run(place)).steps).toMatchObject([{ status: "succeeded", rows: 2 }]);
    const [first, second, ...more] = submissions(pattern);
    expect([second && (first === second ? "the same id" : "a new id"), more]).toEqual([resent, []]);
    expect(await ids()).toEqual([1, 2, 3]);
  });

  test("a commit that keeps losing to other workers' is tried for longer than any other job", async () => {
    const { place, ids } = await afterOneRun();
    // Each pause is then at its shortest.
    const random = vi.spyOn(Math, "random").mockReturnValue(0.999);
    standIn().inject(COMMIT, { fails: "invalidQuery", message: CONFLICT, times: 6 });
    await logOf(2)
      .run(place)
      .finally(() => random.mockRestore());
    expect(await ids()).toEqual([1, 2]);
  }, 60_000);

  test("a failure to poll does not send the job again", async () => {
    const { place, ids } = await afterOneRun();
    standIn().inject(({ method, path }) => method === "GET" && path.includes("/jobs/"), {
      refuses: [500, "internalError"],
      times: 2,
    });
    await logOf(2).run(place);
    expect(submissions(COMMIT)).toHaveLength(1);
    expect(await ids()).toEqual([1, 2]);
  });
});

test.for<[string, RegExp, Fault, string]>([
  ["a spent quota", /^load$/, { refuses: [403, "quotaExceeded"] }, "quota_exceeded"],
  ["a job that spent a quota", COMMIT, { fails: "quotaExceeded" }, "quota_exceeded"],
  ["a missing permission", COMMIT, { refuses: [403, "accessDenied"] }, "access_denied"],
  ["a job that someone cancelled", COMMIT, { fails: "stopped" }, "warehouse_failed"],
])("%s is not tried again, and leaves the table and no scratch", async ([, pattern, fault, code]) => {
  const { place, ids } = await afterOneRun();
  standIn().requests.length = 0;
  standIn().inject(pattern, fault);
  expect(await failureOf(logOf(2).run(place))).toMatchObject({ code });
  expect(submissions(pattern)).toHaveLength(1);
  expect(await ids()).toEqual([1]);
  expect(tablesIn(standIn(), "_segmentstream")).toEqual(METADATA_TABLES);
});

describe("aborting a run", () => {
  async function abortedAt(pattern: RegExp, fault: Fault) {
    const { place, ids } = await afterOneRun();
    const abort = new AbortController();
    standIn().inject(({ job }) => pattern.test(job) && !void abort.abort(), fault);
    const { status } = await logOf(2)
      .run({ ...place, signal: abort.signal })
      .catch((error: RunError) => error.result);
    const { jobs } = standIn().runner;
    expect([...jobs.values()].filter(({ status }) => status.state !== "DONE")).toEqual([]);
    expect(tablesIn(standIn(), "_segmentstream")).toEqual(METADATA_TABLES);
    return { status, ids: await ids(), place };
  }

  test.for([/^load$/, /farm_fingerprint/, COMMIT])("cancels the job %s", async (pattern) => {
    expect(await abortedAt(pattern, { waitsFor: never })).toMatchObject({ status: "cancelled", ids: [1] });
  });

  test("waits for a commit that cannot be cancelled, and the ledger has it", async () => {
    const cancelled = vi.waitUntil(() => standIn().requests.some(({ path }) => path.endsWith("/cancel")), 30_000);
    const { status, ids, place } = await abortedAt(COMMIT, { waitsFor: cancelled, ignoresCancel: true });
    expect([status, ids]).toEqual(["succeeded", [1, 2]]);
    expect((await logOf().query("select max(row_count) as n from _segmentstream.ledger", place)).rows).toEqual([
      { n: 2n },
    ]);
  });
});

test("a result comes whole from many pages, though one reply is lost", async () => {
  const place = placeOn(standIn());
  const all = Array.from({ length: 23 }, (_, id) => id);
  await logOf(...all).run(place);
  standIn().pageSize = 5;
  standIn().inject(({ query }) => query.get("pageToken") === "10", { losesReply: true });
  expect(sorted(await logOf().read("log", place))).toEqual(sorted(all.map((id) => ({ id }))));
});

test("credentials that expire during a run are renewed", async () => {
  let issued = 0;
  const authClient = new OAuth2Client();
  // Inside the five minutes before expiry in which the library asks for another.
  authClient.refreshHandler = async () => ({ access_token: `dummy-${++issued}`, expiry_date: Date.now() + 60_000 });
  await afterOneRun({ authClient });
  expect(new Set(standIn().requests.map(({ authorization }) => authorization)).size).toBeGreaterThan(1);
});

test("credentials that are refused, or cannot be read, are named as the cause and never shown", async () => {
  const authClient = new OAuth2Client();
  authClient.setCredentials({ access_token: "revoked-secret" });
  for (const options of [{ authClient }, { authClient: undefined, keyFile: "/no/such/key.json" }]) {
    const error = await logOf()
      .read("log", placeOn(standIn(), options))
      .catch((found: Error) => found);
    expect(error).toMatchObject({ code: "access_denied" });
    expect(inspect(error, { depth: 20 })).not.toContain("revoked-secret");
  }
});

test("the client's placeholder for the project stays text", async () => {
  const { rows } = await logOf().query("select '{{projectId}}' as text", placeOn(standIn()));
  expect(rows).toEqual([{ text: "{{projectId}}" }]);
});

describe("cost", () => {
  const days = daily("2024-01-01");
  const shop = pipeline("cost")
    .source("orders", (s) =>
      s
        .schema({ day: t.date(), cents: t.int64() })
        .partitionBy("day", days)
        .rows(({ partition }) => Array.from({ length: 200 }, (_, cents) => ({ day: partition.first, cents }))),
    )
    .model("revenue", (m) =>
      m
        .from("orders")
        .schema({ day: t.date(), cents: t.int64() })
        .partitionBy("day", days)
        .batch(31)
        .sql("select day, sum(cents) as cents from orders group by 1"),
    );
  const on = (...keys: string[]) => ({ partitions: { keys } });

  test("a run takes four jobs, a source one, a step three, a first build five and a check one", async () => {
    const place = placeOn(standIn());
    async function jobsIn(run: () => Promise<unknown>): Promise<number> {
      const before = jobsOf(standIn()).length;
      await run();
      return jobsOf(standIn()).length - before;
    }
    const checked = shop.check("one_a_day", (c) => c.on("revenue").unique("day"));
    const three = on("2024-01-01", "2024-01-02", "2024-01-03");
    expect([
      await jobsIn(() => shop.run({ ...place, ...on("2024-01-01") })),
      await jobsIn(() => shop.run({ ...place, ...three, select: ["orders"] })),
      await jobsIn(() => shop.run({ ...place, ...three, select: ["revenue"] })),
      await jobsIn(() => checked.run({ ...place, ...three, select: ["revenue"] })),
    ]).toEqual([4 + 2 * 5, 4 + 1 + 3 * 3, 4 + 3, 4 + 3 + 1]);
    // Constant bounds on the bare column are what prunes.
    expect(jobsOf(standIn()).join()).toContain(
      "delete from `stand-in.silver.revenue` as _ss_old where `day` between date '2024-01-01' and date '2024-01-03';",
    );
  });

  test("an estimate runs no job, and is unknown until the inputs exist", async () => {
    const place = { ...placeOn(standIn()), ...on("2024-01-01") };
    const estimates = async () =>
      (await shop.plan({ ...place, estimate: true })).steps.map((step) => step.estimatedBytes);
    expect(await estimates()).toEqual([null, null]);
    expect(standIn().storage.datasets.size).toBe(0);
    await shop.run({ ...place, select: ["orders"] });
    const jobs = jobsOf(standIn());
    expect(await estimates()).toEqual([null, 200 * 2 * 8]);
    expect(jobsOf(standIn())).toEqual(jobs);
    await expect(shop.run({ ...place, estimate: true } as never)).rejects.toMatchObject({ code: "invalid_option" });
  });

  test("maximumBytesBilled stops a model that would read more", async () => {
    await shop.run({ ...placeOn(standIn()), ...on("2024-01-01"), select: ["orders"] });
    const limited = { ...placeOn(standIn(), { maximumBytesBilled: 3000 }), ...on("2024-01-01") };
    expect(await failureOf(shop.run({ ...limited, select: ["revenue"] }))).toMatchObject({ code: "too_expensive" });
    expect(tablesIn(standIn(), "silver")).toEqual([]);
  });
});
