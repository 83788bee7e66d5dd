import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { folder } from "./files/support.js";

function outputOnSmallDisk(name: string, timeout: number): unknown {
  const script = fileURLToPath(new URL(name, import.meta.url));
  const output = execFileSync("sh", ["-c", 'ulimit -f 3000; exec "$@"', "sh", process.execPath, script], {
    cwd: folder(),
    encoding: "utf8",
    // The test's own limit cannot end a synchronous wait.
    timeout,
    killSignal: "SIGKILL",
  });
  return JSON.parse(output);
}

test("a temporary folder with no room for an export's copy is named as the cause", () => {
  expect(outputOnSmallDisk("full-folder.mjs", 60_000)).toMatchObject(
    ["rows.parquet", "records.jsonl"].map((name) => ({
      code: "unwritable_file",
      message: expect.stringContaining(`${name}": File too large)`),
      remedy: expect.stringContaining("TMPDIR"),
    })),
  );
});

test("a file that the disk has no room for always fails, and never hangs", { timeout: 120_000 }, () => {
  expect(outputOnSmallDisk("failed-writes.mjs", 100_000)).toEqual([250, 250, 250]);
});
