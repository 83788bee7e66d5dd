import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import type { LocalFile } from "../local-file.js";
import type { ReadSession } from "../read-session.js";

/** What `digestOf` gives for a plain file that has the first `size` bytes of a gzipped one's content. */
export interface Beginning {
  readonly size: number;
  readonly digest: string;
  /** Whether nothing follows them. */
  readonly isWhole: boolean;
}

/** The beginnings of a gzipped file's content that have these sizes, the longest first. A broken file has none. */
export async function unzippedDigests(
  file: LocalFile,
  { signal }: ReadSession,
  sizes: Iterable<number>,
): Promise<Beginning[]> {
  const wanted = [...new Set(sizes)].sort((one, other) => other - one);
  const hash = createHash("sha256");
  const found: Omit<Beginning, "isWhole">[] = [];
  let length = 0;
  try {
    const chunks: AsyncIterable<Buffer> = pipeline(createReadStream(file.path, { signal }), createGunzip(), () => {});
    for await (const chunk of chunks) {
      const start = length;
      length += chunk.length;
      if (wanted.length === 0) break;
      for (let size = wanted.at(-1); size !== undefined && size <= length; size = wanted.at(-1)) {
        found.push({
          size,
          digest: hash
            .copy()
            .update(chunk.subarray(0, size - start))
            .digest("base64url"),
        });
        wanted.pop();
      }
      hash.update(chunk);
    }
  } catch {
    signal.throwIfAborted();
    // Its load will say what is wrong with it.
    return [];
  }
  return found.reverse().map((beginning) => ({ ...beginning, isWhole: beginning.size === length }));
}
