import type { Discovery } from "@segmentstream/core";
import { type FromFilesOptions, fromFiles } from "../../src/files.js";
import { rowsOf } from "../files/support.js";

export function discover(path: string, given: FromFilesOptions = {}, limit = 1000): Promise<Discovery> {
  const context = { partition: undefined, each: undefined, params: {}, limit, signal: new AbortController().signal };
  return fromFiles(path, given).discover?.(context) as Promise<Discovery>;
}

/** What is proposed for a file, and the rows that a source then loads from it. */
export async function discoverAndLoad(path: string, given: FromFilesOptions = {}, limit?: number) {
  const { schema, options, notes } = await discover(path, given, limit);
  const rows = await rowsOf(path, schema, { ...given, ...options });
  return { schema, options, rows, notes: notes.map(({ message }) => message).join("\n") };
}
