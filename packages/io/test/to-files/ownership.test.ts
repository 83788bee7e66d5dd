import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Destination, pipeline, type RunOptions, t } from "@segmentstream/core";
import { daily } from "@segmentstream/partitions";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { postgres } from "@segmentstream/warehouse/postgres";
import { describe, expect } from "vitest";
import { postgresTest } from "../../../warehouse/test/postgres/server.js";
import { toFiles } from "../../src/files.js";
import { toS3 } from "../../src/s3.js";
import { folder } from "../files/support.js";
import { asFormat1 } from "../format-1.js";
import { minioTest } from "../s3/minio.js";
import { errorOf, filesIn } from "./support.js";

/** A folder or a bucket, as an export and as a person see it. */
interface Shelf {
  to(path: string): Destination;
  put(name: string, text: string): Promise<void>;
  texts(): Promise<Record<string, string | undefined>>;
  removeInventories(): Promise<void>;
}

function localShelf(root = folder()): Shelf {
  return {
    to: (path) => toFiles(join(root, path)),
    async put(name, text) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), text);
    },
    texts: async () => filesIn(root),
    removeInventories: async () => rmSync(join(root, ".segmentstream-exports"), { recursive: true }),
  };
}

const csv = (who: string, n = 0) => `who,n\n${who},${n}\n`;

const shop = (destination: Destination, who: string[], { name = "shop", asset = "out", n = 0 } = {}) =>
  pipeline(name)
    .source("rows", (s) =>
      s
        .schema({ who: t.string(), n: t.int32() })
        .allowEmpty()
        .rows(() => who.map((each) => ({ who: each, n }))),
    )
    .export(asset as "out", (e) => e.from("rows").write(destination))
    .target("dev")
    .target("prod");

const withMinio = minioTest();

describe.each(["files", "S3"])("an export to %s", (kind) => {
  const test = (name: string, run: (shelf: Shelf, place: { stateDir: string }) => Promise<void>) =>
    kind === "files"
      ? withMinio(name, () => run(localShelf(), { stateDir: folder() }))
      : withMinio(name, ({ bucket }) => {
          const shelf: Shelf = {
            to: (path) => toS3(`${bucket.url}/${path}`, bucket.access),
            put: (key, text) => bucket.put({ [key]: text }),
            texts: () => bucket.texts(),
            async removeInventories() {
              for (const key of await bucket.keys())
                if (key.startsWith(".segmentstream-exports/")) await bucket.delete(key);
            },
          };
          return run(shelf, { stateDir: folder() });
        });

  for (const path of ["a.csv", "{who}.csv"]) {
    test(`${path} leaves a file that a person wrote or changed, until it takes over`, async ({
      to,
      put,
      texts,
    }, place) => {
      const run = (n: number, more?: RunOptions) => shop(to(path), ["a"], { n }).run({ ...place, ...more } as never);
      for (const [n, message] of [
        /no export wrote it|has no recorded owner/,
        /has been changed since it was written by "out"/,
      ].entries()) {
        await put("a.csv", "only copy");
        expect(await errorOf(run(n))).toMatchObject({ code: "file_taken", message: expect.stringMatching(message) });
        expect(await texts()).toEqual({ "a.csv": "only copy" });
        await run(n, { takeOver: true });
        await run(9);
        expect(await texts()).toEqual({ "a.csv": csv("a", 9) });
      }
    });

    test(`${path} leaves the file of another target, prefix, warehouse or pipeline`, async ({ to, texts }, place) => {
      const file = join(folder(), "shop.duckdb");
      const prod = { ...place, target: "prod", warehouse: duckdb(file) };
      await shop(to(path), ["a"]).run(prod);
      cpSync(file, `${file}.copy`);
      const rival = shop(to(path), ["a"], { n: 1 });
      const foreign = pipeline("crm")
        .source("own", (s) => s.schema({ who: t.string() }).rows(() => [{ who: "a" }]))
        .export("out", (e) => e.from("own").write(to(path)));
      const runs = [
        () => rival.run({ ...place, target: "dev" }),
        () => rival.run({ ...prod, warehouse: duckdb(file, { prefix: "mine" }) }),
        () => rival.run({ ...prod, warehouse: duckdb(`${file}.copy`) }),
        () => foreign.run({ ...place, warehouse: prod.warehouse }),
      ];
      for (const run of runs) {
        const message = expect.stringContaining(
          `belongs to "out" of pipeline "shop" (target "prod", warehouse ${file})`,
        );
        expect(await errorOf(run())).toMatchObject({ code: "file_taken", message });
      }
      expect(await texts()).toEqual({ "a.csv": csv("a") });
    });

    test(`${path} has no quarrel with the same bytes, and takes nothing from their owner`, async ({
      to,
      put,
      texts,
    }, place) => {
      await put("a.csv", csv("a"));
      for (const target of ["prod", "dev"]) await shop(to(path), ["a"]).run({ ...place, target });
      expect((await errorOf(shop(to(path), ["a"], { n: 1 }).run({ ...place, target: "dev" }))).code).toBe("file_taken");
      await shop(to(path), ["a"], { n: 2 }).run({ ...place, target: "prod" });
      expect(await texts()).toEqual({ "a.csv": csv("a", 2) });
    });

    test(`${path} stays its own when the state folder is deleted or moved, and when it is renamed`, async ({
      to,
      texts,
    }, { stateDir }) => {
      const moved = join(folder(), "moved");
      await shop(to(path), ["a"]).run({ stateDir });
      rmSync(stateDir, { recursive: true });
      await shop(to(path), ["a"], { n: 1 }).run({ stateDir });
      renameSync(stateDir, moved);
      await shop(to(path), ["a"], { n: 2 }).run({ stateDir: moved });
      await shop(to(path), ["a"], { n: 3, asset: "renamed" }).run({ stateDir: moved });
      await shop(to(path === "a.csv" ? "{who}.csv" : "a.csv"), ["a"], { n: 4 }).run({ stateDir: moved });
      expect(await texts()).toEqual({ "a.csv": csv("a", 4) });
    });

    test(`${path} goes to whoever took over last`, async ({ to, texts }, place) => {
      const run = (target: string, n: number, takeOver = false) =>
        shop(to(path), ["a"], { n }).run({ ...place, target, takeOver });
      await run("prod", 0);
      await run("dev", 1, true);
      expect((await errorOf(run("prod", 2))).message).toContain('target "dev"');
      await run("prod", 3, true);
      expect((await errorOf(run("dev", 4))).message).toContain('target "prod"');
      expect(await texts()).toEqual({ "a.csv": csv("a", 3) });
    });
  }

  test("deletes only its own files, and only as it wrote them", async ({ to, put, texts }, place) => {
    const run = (target: string, ...who: string[]) => shop(to("{who}/x.csv"), who).run({ ...place, target });
    await run("prod", "a", "b");
    await run("dev", "b", "c");
    await run("dev");
    expect(Object.keys(await texts())).toEqual(["a/x.csv", "b/x.csv"]);
    await put("a/x.csv", "with notes");
    expect((await errorOf(run("prod", "b"))).message).toContain("would now be deleted");
    await put("a/x.csv", csv("a"));
    await run("prod", "b");
    expect(Object.keys(await texts())).toEqual(["b/x.csv"]);
  });

  test("of a renamed pipeline takes over every day's files at once", async ({ to, texts }, place) => {
    const days = daily("2024-03-01").until("2024-03-02");
    const called = (name: string) =>
      pipeline(name)
        .source("rows", (s) =>
          s
            .schema({ day: t.date(), who: t.string() })
            .partitionBy("day", days)
            .rows(({ partition }) => [{ day: partition.first, who: name }]),
        )
        .export("out", (e) => e.from("rows").write(to("{day}/{who}.csv")));
    await called("old").run({ ...place, partitions: "stale" });
    await called("new").run({ ...place, partitions: "stale", takeOver: true });
    rmSync(place.stateDir, { recursive: true });
    await called("new").run({ ...place, partitions: { keys: ["2024-03-02"] } });
    expect(Object.keys(await texts())).toEqual(["2024-03-01/old.csv", "2024-03-02/new.csv"]);
  });

  test("owns the file that format 1 wrote with no inventory, and no other", async ({
    to,
    put,
    texts,
    removeInventories,
  }, place) => {
    const run = (path: string, n: number, target = "prod") => shop(to(path), ["a"], { n }).run({ ...place, target });
    await run("a.csv", 0);
    await removeInventories();
    await asFormat1(shop(to("a.csv"), []), { ...place, target: "prod" });
    // S3 keeps whole seconds.
    if (kind === "S3") await sleep(3100);
    await put("budget.csv", "only copy");
    expect((await errorOf(run("budget.csv", 1))).code).toBe("file_taken");
    expect((await errorOf(run("a.csv", 1, "dev"))).code).toBe("file_taken");
    await run("a.csv", 2);
    expect(await texts()).toEqual({ "a.csv": csv("a", 2), "budget.csv": "only copy" });

    await removeInventories();
    await put("a.csv", "only copy");
    expect((await errorOf(run("a.csv", 3))).code).toBe("file_taken");
  });
});

describe("local files", () => {
  const test = postgresTest();

  test("stay a Postgres warehouse's under any state folder and address, and are not its neighbour's", async ({
    database,
  }) => {
    const shelf = localShelf();
    const run = (n: number, url: string) =>
      shop(shelf.to("a.csv"), ["a"], { n }).run({ stateDir: folder(), warehouse: postgres(url) });
    await run(0, database.url);
    await run(1, database.url.replace("127.0.0.1", "localhost"));
    await database.sql("create database neighbour");
    expect((await errorOf(run(2, database.url.replace(/\w+$/, "neighbour")))).code).toBe("file_taken");
    expect(await shelf.texts()).toEqual({ "a.csv": csv("a", 1) });
  });

  test("that are copied with their project are the copy's", async () => {
    const [original, copy] = [folder(), folder()];
    const run = (root: string, n: number) =>
      shop(toFiles(join(root, "out/a.csv")), ["a"], { n }).run({ stateDir: join(root, "state") });
    await run(original, 0);
    cpSync(original, copy, { recursive: true });
    await run(copy, 1);
    expect([original, copy].map((root) => readFileSync(join(root, "out/a.csv"), "utf8"))).toEqual([
      csv("a"),
      csv("a", 1),
    ]);
    expect(readdirSync(join(copy, "out/.segmentstream-exports"))).toHaveLength(1);
  });

  test("in a shared folder are not those of a copy that links to it", async () => {
    const [original, copy, shared] = [folder(), folder(), folder()];
    const run = (root: string, n: number) =>
      shop(toFiles(join(root, "out/new/a.csv")), ["a"], { n }).run({ stateDir: join(root, "state") });
    symlinkSync(shared, join(original, "out"));
    await run(original, 0);
    cpSync(original, copy, { recursive: true });
    expect((await errorOf(run(copy, 1))).code).toBe("file_taken");
    await run(original, 2);
    expect(filesIn(shared)).toEqual({ "new/a.csv": csv("a", 2) });
  });

  test("of a project that was moved do not go to a fresh checkout", async () => {
    const [shelf, first, moved] = [localShelf(), folder(), join(folder(), "moved")];
    const run = (stateDir: string, n: number) => shop(shelf.to("a.csv"), ["a"], { n }).run({ stateDir });
    await run(first, 0);
    renameSync(first, moved);
    expect((await errorOf(run(folder(), 1))).code).toBe("file_taken");
    await run(moved, 2);
    expect(await shelf.texts()).toEqual({ "a.csv": csv("a", 2) });
  });

  test("are not written again by a take-over if another route may have a side effect", async () => {
    const [shelf, stateDir] = [localShelf(), folder()];
    let sent = 0;
    const api: Destination = {
      describe: () => null,
      open: async () => ({ write: async () => {}, commit: async () => void sent++, abort: async () => {} }),
    };
    const called = (name: string) =>
      pipeline(name)
        .source("rows", (s) => s.schema({ id: t.int32() }).rows(() => [{ id: 1 }]))
        .export("out", (e) => e.from("rows").route("id = 1", shelf.to("a.csv")).otherwise(api));
    await called("old").run({ stateDir });
    await called("new").run({ stateDir, partitions: "stale", takeOver: true });
    expect(sent).toBe(1);
  });

  test("are left alone if they appear while another route is being written", async () => {
    const path = join(folder(), "a.csv");
    const slow: Destination = {
      describe: () => null,
      open: async () => ({
        write: async () => writeFileSync(path, "only copy"),
        commit: async () => {},
        abort: async () => {},
      }),
    };
    const routed = pipeline("shop")
      .source("rows", (s) => s.schema({ id: t.int32() }).rows(() => [{ id: 1 }]))
      .export("out", (e) => e.from("rows").route("true", toFiles(path)).otherwise(slow));
    expect((await errorOf(routed.run({ stateDir: folder() }))).code).toBe("file_taken");
    expect([readFileSync(path, "utf8"), existsSync(join(dirname(path), ".segmentstream-exports"))]).toEqual([
      "only copy",
      false,
    ]);
  });
});
