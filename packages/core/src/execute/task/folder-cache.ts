import { randomUUID } from "node:crypto";
import { link, open, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { deserialize, serialize } from "node:v8";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import { CACHED_RESULTS, makeStateFolder, OWNER_ONLY } from "@segmentstream/runtime/internal/state-files";
import type { CacheCommit, CacheKey, TaskCache } from "../../define/cache.js";

const FORMAT = 1;
const MAX_HEADER_BYTES = 64 * 1024;

/**
 * Keeps each result in a file under `folder`, as `structuredClone` would copy it: dates, bigints, maps and buffers
 * survive, a class's methods do not, and a function is an error. Nothing expires: delete files to free space.
 *
 * @example
 * task.cache(folderCache(".segmentstream/cache")).run(train)
 */
export function folderCache(folder: string): TaskCache {
  const pathOf = ({ asset, digest }: CacheKey) => resolve(folder, asset, digest);

  async function find(key: CacheKey): Promise<CacheCommit | undefined> {
    const file = await open(pathOf(key)).catch((error) =>
      error.code === "ENOENT" ? undefined : Promise.reject(error),
    );
    try {
      const start = await file?.read(Buffer.alloc(MAX_HEADER_BYTES));
      return start && headerOf(start.buffer.subarray(0, start.bytesRead), pathOf(key));
    } finally {
      await file?.close();
    }
  }

  return {
    resolve: find,
    async load(key) {
      const bytes = await readFile(pathOf(key));
      return deserialize(bytes.subarray(bytes.indexOf("\n") + 1));
    },
    async commit(key, result, { commitId, stateDir, signal }) {
      const [path, draft] = [pathOf(key), `${pathOf(key)}.${randomUUID()}.tmp`];
      const bytes = [`${JSON.stringify({ format: FORMAT, commitId })}\n`, serialize(result)];
      const isPrivate = makeStateFolder(stateDir, dirname(path), { layout: CACHED_RESULTS });
      try {
        await writeFile(draft, bytes, { flush: true, mode: isPrivate ? OWNER_ONLY : undefined, signal });
        signal.throwIfAborted();
        // Unlike a rename, a link does not replace the result of a run that was first.
        await link(draft, path).catch((error) => (error.code === "EEXIST" ? undefined : Promise.reject(error)));
      } finally {
        await rm(draft, { force: true });
      }
      return (await find(key)) as CacheCommit;
    },
  };
}

/** A file is a line of JSON, then the result. */
function headerOf(bytes: Buffer, path: string): CacheCommit {
  const line = bytes.toString("utf8", 0, Math.max(0, bytes.indexOf("\n")));
  if (!/^\{"format":\d+,.*\}$/.test(line)) throw new Error(`${path} is damaged.`);
  const { format, commitId } = JSON.parse(line);
  requireKnownFormat(path, format, FORMAT, { file: path });
  return { commitId };
}
