import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import type { Client, ObjectInfo } from "../client/client.js";
import { objectChanged } from "../client/failure.js";
import { noRoom } from "../temporary-folder.js";

/** Copies the listed version of an object to `path`, and gives the digest that a local file of its bytes has. */
export async function download(
  client: Client,
  { address, etag }: ObjectInfo,
  path: string,
  signal: AbortSignal,
): Promise<string> {
  const ofDisk = (cause: unknown) => Promise.reject(noRoom(address, cause));
  const digest = await client.read(address, { etag, signal }, async (body) => {
    const hash = createHash("sha256");
    const file = await open(path, "w").catch(ofDisk);
    try {
      for await (const chunk of body) {
        hash.update(chunk);
        await file.appendFile(chunk).catch(ofDisk);
      }
    } finally {
      await file.close().catch(ofDisk);
    }
    return hash.digest("base64url");
  });
  if (digest === undefined) throw objectChanged(address, "deleted");
  return digest;
}
