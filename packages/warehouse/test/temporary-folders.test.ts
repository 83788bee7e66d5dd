import { existsSync, mkdtempSync, rmSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { makeTemporaryFolder, sweepTemporaryFolders } from "../src/load/temporary-folders.js";

const HOUR_MS = 3_600_000;

test.each([0, 1, -1])("a sweep keeps this process's folders after the clock has jumped by %i h", (hours) => {
  const root = mkdtempSync(join(tmpdir(), "sweep-"));
  vi.stubEnv("TMPDIR", root);
  onTestFinished(() => {
    vi.useRealTimers();
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true });
  });
  function madeAt(time: number): string {
    const folder = makeTemporaryFolder();
    utimesSync(folder, new Date(time), new Date(time));
    return folder;
  }
  const [now, jumped] = [Date.now(), Date.now() + hours * HOUR_MS];
  const [ofEarlierProcess, before, after] = [madeAt(now - 24 * HOUR_MS), madeAt(now), madeAt(jumped)];
  vi.setSystemTime(jumped);
  sweepTemporaryFolders();
  expect([ofEarlierProcess, before, after].map(existsSync)).toEqual([false, true, true]);
});
