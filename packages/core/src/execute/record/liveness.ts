import { hostname } from "node:os";

/** How often a process that holds something shows that it is alive. */
export const HEARTBEAT_MS = 5000;
/** After this long without, one on another host counts as dead. */
const SILENCE_MS = 60_000;
/** And one on this host, whose id another process may have by now. Its own code may block it for a long time. */
const LOCAL_SILENCE_MS = 6 * 3_600_000;

export interface Holder {
  readonly host: string;
  readonly pid: number;
  /** When it last showed itself. */
  readonly heardAt: number;
}

export function isAlive({ host, pid, heardAt }: Holder): boolean {
  if (host !== hostname()) return Date.now() - heardAt < SILENCE_MS;
  // In a container every start has the same id.
  if (pid === process.pid) return heardAt >= performance.timeOrigin;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EPERM") return false;
  }
  return Date.now() - heardAt < LOCAL_SILENCE_MS;
}
