import type { ConnectOptions } from "../define/builder-types.js";
import type { Definition } from "../define/definition.js";

const NOTICE_MS = 90 * 86_400_000;

/**
 * Warns if the version that a request uses has ended or soon will. `warned` keeps that to once a day, since a server
 * may run for months.
 */
export function warnOfVersionEnd(
  { key, provider = "the provider", apiVersion }: Definition,
  path: string,
  warned: Set<string>,
  log: ConnectOptions["log"],
): void {
  const { name, ends } = (typeof apiVersion === "function" ? apiVersion(path) : apiVersion) ?? {};
  const now = new Date();
  if (ends === undefined || !(Date.parse(ends) - now.getTime() <= NOTICE_MS)) return;
  const today = now.toISOString().slice(0, 10);
  const occasion = `${name} ${today}`;
  if (warned.has(occasion)) return;
  warned.add(occasion);

  const when = `${today.slice(0, ends.length) > ends ? "ended" : "ends"} ${ends.length > 7 ? "on" : "in"} ${ends}`;
  const remedy =
    typeof apiVersion === "function"
      ? "Put a later version in the path."
      : 'Move to a later version. A preset takes it as { version: "…" }.';
  const warn = log?.warn ?? log ?? ((message: string) => process.emitWarning(message));
  warn(`Connection "${key}" uses version ${name} of the API, for which ${provider}'s support ${when}. ${remedy}`);
}
