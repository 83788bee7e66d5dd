import { text } from "node:stream/consumers";
import { PipelineError } from "@segmentstream/errors";
import { digestOf, type ExportStore } from "../../to-files/ownership/export-store.js";
import type { Client } from "../client/client.js";

/** The metadata in which an object that we wrote has its digest, so that it need not be downloaded to be recognised. */
export const DIGEST = "segmentstream-sha256";

export const objectExportStore = (client: Client, signal: AbortSignal): ExportStore => ({
  isLocal: false,
  join: (folder, name) => `${folder}/${name}`,
  foldersOf(address) {
    const parts = address.split("/");
    // The first three are "s3:", "" and the bucket.
    return parts.slice(3).map((_, index) => parts.slice(0, -1 - index).join("/"));
  },
  async find(address) {
    const found = await client.find(address, signal, { bucketExists: true });
    if (!found) return undefined;
    const { size, etag, modifiedAt, metadata } = found;
    const download = async () => (await client.read(address, { etag, signal }, digestOf)) ?? "";
    let digest = metadata[DIGEST] === undefined ? undefined : Promise.resolve(metadata[DIGEST]);
    return { size, modifiedAt, stamp: etag, digest: () => (digest ??= download()) };
  },
  async list(folder, prefix) {
    const names: string[] = [];
    try {
      for await (const page of client.list(`${folder}/${prefix}`, { deep: false, signal }))
        names.push(...page.map(({ address }) => address.slice(folder.length + 1)));
    } catch (error) {
      if (!PipelineError.is(error) || error.code !== "access_denied") throw error;
    }
    return names;
  },
  read: (address) => client.read(address, { signal }, (body) => text(body)),
  write: (address, content) => client.put(address, Buffer.from(content)),
  remove: (address) => client.delete(address),
});
