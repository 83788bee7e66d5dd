import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { isLocked, lockFile, waitForLock } from "../src/liveness/file-lock.js";
import { holdFolder, newFolderPath, removeHeldFolder, sweepFolders } from "../src/liveness/held-folders.js";

function scratch(): string {
  const root = mkdtempSync(join(tmpdir(), "liveness-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  return root;
}

test("a lock has one holder, also within a process, and asking about it does not end it", () => {
  const path = join(scratch(), "note");
  expect(isLocked(path)).toBe(false);
  const lock = lockFile(path);
  expect([isLocked(path), lockFile(path), isLocked(path), lock?.isInPlace()]).toEqual([true, undefined, true, true]);
  lock?.release();
  expect(isLocked(path)).toBe(false);
  const next = lockFile(path);
  rmSync(path);
  writeFileSync(path, "");
  expect([next?.isInPlace(), isLocked(path)]).toEqual([false, false]);
  next?.release();
});

test("those who wait for a lock have it in turn, or give up, and leave no file", async () => {
  const root = scratch();
  const path = join(root, "turn.lock");
  const first = await waitForLock(path, 0);
  const waiting = waitForLock(path, 60_000);
  expect(await waitForLock(path, 0)).toBeUndefined();
  first?.();
  const second = await waiting;
  // A release that is repeated must not remove the next holder's file.
  first?.();
  expect(isLocked(path)).toBe(true);
  second?.();
  expect(readdirSync(root)).toEqual([]);
});

test("a process is alive while its code blocks or it is suspended, and dead as soon as it is killed", async () => {
  const root = scratch();
  const [note, folder] = [join(root, "note"), newFolderPath(root, "ours-")];
  const built = new URL("../dist/internal/state-files.js", import.meta.url).href;
  const code = `const { holdFolder, lockFile } = await import(${JSON.stringify(built)});
    lockFile(process.argv[1]);
    holdFolder(process.argv[2]);
    process.stdout.write("held", () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0));`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", code, note, folder]);
  onTestFinished(() => void child.kill("SIGKILL"));
  function signs(): boolean[] {
    sweepFolders(root, "ours-");
    return [isLocked(note), existsSync(folder)];
  }
  await once(child.stdout, "data");
  expect(signs()).toEqual([true, true]);
  child.kill("SIGSTOP");
  expect(signs()).toEqual([true, true]);
  child.kill("SIGKILL");
  await once(child, "exit");
  expect(signs()).toEqual([false, false]);
});

test("a sweep takes a folder that was left before it had a lock, and nothing that is held or not ours", () => {
  const root = scratch();
  const [held, left, link] = [0, 1, 2].map(() => newFolderPath(root, "ours-")) as [string, string, string];
  writeFileSync(join(holdFolder(held), "rows"), "");
  mkdirSync(left);
  mkdirSync(join(root, "ours-by-name"));
  symlinkSync(join(root, "ours-by-name"), link);
  sweepFolders(root, "ours-");
  removeHeldFolder(held, { ifEmpty: true });
  expect([join(held, "rows"), left, link].map(existsSync)).toEqual([true, false, true]);
  removeHeldFolder(held);
  expect([existsSync(held), readdirSync(link)]).toEqual([false, []]);
});
