import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { folder } from "./files/support.js";

test("a temporary folder with no room for an export's copy is named as the cause", () => {
  const script = fileURLToPath(new URL("full-folder.mjs", import.meta.url));
  const output = execFileSync("sh", ["-c", 'ulimit -f 3000; exec "$@"', "sh", process.execPath, script], {
    cwd: folder(),
    encoding: "utf8",
    // The test's own limit cannot end a synchronous wait.
    timeout: 60_000,
    killSignal: "SIGKILL",
  });
  expect(JSON.parse(output)).toMatchObject(
    ["rows.parquet", "records.jsonl"].map((name) => ({
      code: "unwritable_file",
      message: expect.stringContaining(`${name}": File too large)`),
      remedy: expect.stringContaining("TMPDIR"),
    })),
  );
});
