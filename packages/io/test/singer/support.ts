import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const script = (name: string): string[] => [process.execPath, fileURLToPath(new URL(name, import.meta.url))];

export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container, nothing may reap an orphan that has died.
    return !existsSync("/proc/self") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
