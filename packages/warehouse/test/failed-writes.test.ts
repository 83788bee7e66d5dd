import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";

test("a file that the disk has no room for always fails, and never hangs", { timeout: 120_000 }, () => {
  const cwd = mkdtempSync(join(tmpdir(), "segmentstream-failed-writes-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const script = fileURLToPath(new URL("failed-writes.mjs", import.meta.url));
  const limited = ["-c", 'ulimit -f 3000; exec "$@"', "sh", process.execPath, script];
  const output = execFileSync("sh", limited, { cwd, encoding: "utf8", timeout: 100_000, killSignal: "SIGKILL" });
  expect(JSON.parse(output)).toEqual([250, 250, 250]);
});
