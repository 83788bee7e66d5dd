import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { type Destination, pipeline } from "@segmentstream/core";
import { describe, expect, onTestFinished, vi } from "vitest";
import { fromS3, type S3Options, s3Cache, secret, secretRef, toS3 } from "../../src/s3.js";
import { project } from "../files/support.js";
import { errorOf, exporting, exportRows, inMemory } from "../to-files/support.js";
import { credentials, minioTest } from "./minio.js";
import { refusal, relayTo } from "./relay.js";
import { csv, idsFrom, ownTemporaryFolder, schema } from "./support.js";

const disk = vi.hoisted(() => ({ isFull: false }));
vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof import("node:fs/promises")>();
  const open: typeof real.open = async (path, flags) => {
    const file = await real.open(path, flags);
    const full = Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC" });
    return disk.isFull && String(path).includes("staging")
      ? Object.assign(file, { appendFile: () => Promise.reject(full) })
      : file;
  };
  return { ...real, open };
});

const test = minioTest();
const send = (ids: number[], to: Destination<string>) =>
  exportRows(
    schema,
    ids.map((id) => ({ id })),
    to,
  );

/** Each way to use a store, as a run. */
const uses = (url: string, access: S3Options) => [
  () => idsFrom(fromS3(`${url}/a.csv`, access)).run(),
  () => idsFrom(fromS3(`${url}/*.csv`, { ...access, allowEmpty: true })).run(),
  () => send([1], toS3(`${url}/b.csv`, access)),
  () => send([1], toS3(`${url}/{id}.csv`, access)),
  () =>
    pipeline("shop")
      .task("fit", (k) => k.cache(s3Cache(url, access)).run(() => 1))
      .run(inMemory()),
];

async function expectAllToFail(url: string, access: S3Options, code: string, text: string): Promise<void> {
  const errors = [];
  for (const use of uses(url, access)) errors.push(await errorOf(use()));
  expect(errors.map((error) => error.code)).toEqual([code, code, code, code, "cache_failed"]);
  for (const { message } of errors) expect(message).toContain(text);
}

describe("access", () => {
  test("a missing bucket is never taken for an empty one", async ({ bucket }) => {
    await expectAllToFail("s3://absent", bucket.access, "bucket_not_found", 'has no bucket "absent"');
  });

  test("a wrong key is named as such", async ({ bucket }) => {
    const access = { ...bucket.access, credentials: { ...credentials, secretAccessKey: "wrong" } };
    await expectAllToFail(bucket.url, access, "access_denied", "refused the credentials (SignatureDoesNotMatch");
    expect(await bucket.keys()).toEqual([]);
  });

  test("no error has a secret, even if the server repeats it", async ({ bucket }) => {
    const relay = await relayTo(bucket, ({ headers }) =>
      refusal(400, "InvalidToken", `Bad ${headers["x-amz-security-token"]}`),
    );
    const access = { ...relay.access, credentials: { ...credentials, sessionToken: "very-private" } };
    const error = await idsFrom(fromS3(`${bucket.url}/`, access))
      .run()
      .catch((thrown) => thrown);
    expect(inspect(error, { depth: 20, showHidden: true })).toContain("InvalidToken: Bad REDACTED");
    expect(inspect(error, { depth: 20, showHidden: true })).not.toContain("very-private");
  });

  test("secrets come from the environment when the step runs", async ({ bucket }) => {
    await bucket.put({ "a.csv": csv(1) });
    const keys = { accessKeyId: secret("key-id"), secretAccessKey: secretRef("lake", "key") };
    const source = idsFrom(fromS3(`${bucket.url}/a.csv`, { ...bucket.access, credentials: keys }));
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("SEGMENTSTREAM_S3_KEY_ID", credentials.accessKeyId);
    expect(await source.failure()).toMatchObject({
      code: "missing_secret",
      remedy: expect.stringContaining("SEGMENTSTREAM_LAKE_KEY"),
    });
    vi.stubEnv("SEGMENTSTREAM_LAKE_KEY", `${credentials.secretAccessKey}\n`);
    expect(await source.load()).toEqual([1]);
  });

  test("an anonymous source needs only the permission to read its one object", async ({ bucket }) => {
    await bucket.put({ "a.csv": csv(1) });
    const Statement = [
      { Effect: "Allow", Principal: "*", Action: "s3:GetObject", Resource: `arn:aws:s3:::${bucket.name}/*` },
    ];
    await bucket.s3.putBucketPolicy({
      Bucket: bucket.name,
      Policy: JSON.stringify({ Version: "2012-10-17", Statement }),
    });
    const from = (key: string) =>
      idsFrom(fromS3(`${bucket.url}/${key}`, { ...bucket.access, credentials: "anonymous" }));
    expect(await from("a.csv").load()).toEqual([1]);
    expect(await from("*.csv").failure()).toMatchObject({
      code: "access_denied",
      remedy: expect.stringContaining("s3:ListBucket"),
    });
  });

  test("a listing that is none, or that never ends, is an error", async ({ bucket }) => {
    const endless =
      "<ListBucketResult><Name>a</Name><IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken></ListBucketResult>";
    for (const body of ["<html><body>Welcome</body></html>", "Welcome", endless]) {
      const { access } = await relayTo(bucket, () => ({ status: 200, body }));
      expect(await idsFrom(fromS3(`${bucket.url}/`, { ...access, allowEmpty: true })).failure()).toMatchObject({
        code: "s3_failed",
      });
    }
  });
});

describe("while it is read", () => {
  test("a download that breaks off is made again", async ({ bucket }) => {
    await bucket.put({ "a.csv": csv(1, 2, 3, 4) });
    let count = 0;
    const relay = await relayTo(bucket, ({ line }) => (line === "GET a.csv" && ++count === 1 ? "cut" : undefined));
    expect(await idsFrom(fromS3(`${bucket.url}/a.csv`, relay.access)).load()).toEqual([1, 2, 3, 4]);
    expect(count).toBe(2);
  });

  test("a server that goes away, or a full disk, leaves the old table and no copy", async ({ bucket }) => {
    const [temporary, relay] = [ownTemporaryFolder(), await relayTo(bucket)];
    const source = idsFrom(fromS3(`${bucket.url}/*.csv`, relay.access));
    await bucket.put({ "a.csv": csv(1) });
    await source.run();
    await bucket.put({ "a.csv": csv(2), "b.csv": csv(3, 4, 5, 6) });

    relay.revive(({ line }) => (line === "GET b.csv" ? "die" : undefined));
    expect(await source.failure()).toMatchObject({
      code: "s3_unavailable",
      message: expect.stringContaining(relay.access.endpoint),
    });
    expect([await source.ids(), temporary.copies()]).toEqual([[1], []]);

    relay.revive();
    disk.isFull = true;
    const error = await source.failure().finally(() => (disk.isFull = false));
    expect(error).toMatchObject({
      code: "unwritable_file",
      message: expect.stringMatching(/copy of s3:.*no space left/),
    });
    expect([await source.ids(), temporary.copies()]).toEqual([[1], []]);
    expect(await source.load()).toEqual([2, 3, 4, 5, 6]);
  });

  test.for([
    ["replaced", [1, 7, 3]],
    ["deleted", [1, 3]],
  ] as const)("an object that is %s after the listing stops the load at it", async ([how, ids], { bucket }) => {
    await bucket.put({ "a.csv": csv(1), "b.csv": csv(2), "c.csv": csv(3) });
    const change = () => (how === "deleted" ? bucket.delete("b.csv") : bucket.put({ "b.csv": csv(7) }));
    const relay = await relayTo(bucket, ({ line }) => (line === "GET b.csv" ? change() : undefined));
    const source = idsFrom(fromS3(`${bucket.url}/*.csv`, relay.access), { incremental: true });
    expect(await source.failure()).toMatchObject({
      code: "object_changed",
      message: expect.stringContaining(`/b.csv was ${how}`),
    });
    expect([await source.ids(), relay.take(/^GET b/)]).toEqual([[1], ["GET b.csv"]]);
    expect(await source.load()).toEqual(ids);
  });

  test("a retry lists the objects again", async ({ bucket }) => {
    await bucket.put({ "a.csv": csv(1) });
    const { access } = await relayTo(bucket, ({ line }) =>
      line === "GET a.csv" ? bucket.put({ "a.csv": csv(2) }) : undefined,
    );
    const source = project()((s) =>
      s
        .schema(schema)
        .retry({ attempts: 2, backoff: "1ms" })
        .load(fromS3(`${bucket.url}/`, access)),
    );
    await source.run();
    expect(await source.rows()).toEqual([{ id: 2 }]);
  });

  test("the copies that a killed run left are removed", async ({ bucket }) => {
    const temporary = ownTemporaryFolder();
    const left = join(temporary.path, ".segmentstream-staging-0123456789abcdef");
    mkdirSync(left);
    writeFileSync(join(left, "0"), "id");
    await bucket.put({ "a.csv": csv(1) });
    await idsFrom(fromS3(`${bucket.url}/`, bucket.access)).run();
    expect(temporary.copies()).toEqual([]);
  });
});

describe("while it is written", () => {
  test("a refused part, another route's failure or a cancellation aborts the upload", async ({ bucket }) => {
    await send([0], toS3(`${bucket.url}/a.csv`, bucket.access));
    const [relay, stop] = [await relayTo(bucket), new AbortController()];
    const to = toS3(`${bucket.url}/a.csv`, relay.access);
    const expectAborted = async () => {
      expect(relay.take(/^DELETE a.csv\?uploadId/)).toHaveLength(1);
      expect([await bucket.texts(), await bucket.uploads("a.csv")]).toEqual([{ "a.csv": csv(0) }, 0]);
    };

    const routed = pipeline("shop")
      .source("rows", (s) => s.schema(schema).rows(() => [{ id: 1 }]))
      .export("out", (e) => e.from("rows").route("id = 1", to).otherwise(toS3("s3://absent/a.csv", bucket.access)));
    expect(await errorOf(routed.run(inMemory()))).toMatchObject({ code: "bucket_not_found" });
    await expectAborted();

    relay.revive(({ line }) =>
      line.startsWith("PUT") ? refusal(507, "XMinioStorageFull", "The drive is full.") : undefined,
    );
    expect(await errorOf(send([1], to))).toMatchObject({
      code: "s3_unavailable",
      message: expect.stringContaining("drive is full"),
    });
    await expectAborted();

    relay.revive(({ line }) => void (line.startsWith("POST") && stop.abort()));
    const cancelled = exporting(schema, [{ id: 1 }], to).run({ ...inMemory(), signal: stop.signal });
    await expect(cancelled).rejects.toMatchObject({ code: "run_cancelled" });
    await expectAborted();
  });

  test("a server that goes away leaves the old object, and the rerun aborts the lost upload", async ({ bucket }) => {
    await send([0], toS3(`${bucket.url}/a.csv`, bucket.access));
    const relay = await relayTo(bucket, ({ line }) => (line.startsWith("PUT") ? "die" : undefined));
    const to = toS3(`${bucket.url}/a.csv`, relay.access);
    expect(await errorOf(send([1], to))).toMatchObject({ code: "s3_unavailable" });
    expect([await bucket.texts(), await bucket.uploads("a.csv")]).toEqual([{ "a.csv": csv(0) }, 1]);
    relay.revive();
    await send([1], to);
    expect([await bucket.texts(), await bucket.uploads("a.csv")]).toEqual([{ "a.csv": csv(1) }, 0]);
  });

  test.for([/^PUT \.segmentstream/, /^POST 3.csv\?uploadId/, /^DELETE 1.csv/])(
    "a commit that stops at %s leaves whole objects, which the next run knows for its own",
    async (request, { bucket }) => {
      const relay = await relayTo(bucket);
      const to = toS3(`${bucket.url}/{id}.csv`, relay.access);
      await send([1], to);
      relay.revive(({ line }) => (request.test(line) ? refusal(403, "AccessDenied") : undefined));
      expect(await errorOf(send([2, 3], to))).toMatchObject({ code: "access_denied" });
      for (const [key, text] of Object.entries(await bucket.texts())) expect(text).toBe(csv(key.slice(0, 1)));
      relay.revive();
      await send([3, 4], to);
      expect(await bucket.texts()).toEqual({ "3.csv": csv(3), "4.csv": csv(4) });
    },
  );

  test("a temporary folder that cannot be written sends nothing", async ({ bucket }) => {
    const options = inMemory();
    vi.stubEnv("TMPDIR", join(ownTemporaryFolder().path, "file"));
    writeFileSync(process.env.TMPDIR as string, "");
    const run = exporting(schema, [{ id: 1 }], toS3(`${bucket.url}/a.csv`, bucket.access)).run(options);
    expect(await errorOf(run)).toMatchObject({ code: "unwritable_file", remedy: expect.stringContaining("TMPDIR") });
    expect([await bucket.keys(), await bucket.uploads("a.csv")]).toEqual([[], 0]);
  });
});
