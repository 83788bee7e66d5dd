import { buffer } from "node:stream/consumers";
import { deserialize, serialize } from "node:v8";
import type { CacheCommit } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import type { Client, ObjectInfo } from "./client/client.js";
import { objectChanged, statusOf } from "./client/failure.js";

const FORMAT = 1;

/** One result of a task: an object with the value for its body, and the commit in its metadata. */
export class CacheEntry {
  constructor(
    private readonly client: Client,
    private readonly address: string,
    private readonly signal: AbortSignal,
  ) {}

  async find(): Promise<CacheCommit | undefined> {
    const found = await this.client.find(this.address, this.signal);
    return found && this.#commitOf(found);
  }

  async load({ commitId }: CacheCommit): Promise<unknown> {
    const found = await this.client.read(this.address, { signal: this.signal }, async (body, info) => ({
      info,
      bytes: await buffer(body),
    }));
    if (!found || this.#commitOf(found.info).commitId !== commitId) throw objectChanged(this.address);
    return deserialize(found.bytes);
  }

  /** Gives the commit of the result that stays. */
  async store(result: unknown, commitId: string): Promise<CacheCommit> {
    const { client, address, signal } = this;
    const bytes = serialize(result);
    const metadata = { format: String(FORMAT), commit: encodeURIComponent(commitId) };
    // Some stores ignore the condition on the write, and some refuse it.
    const earlier = await this.find();
    if (earlier) return earlier;
    try {
      await client.put(address, bytes, { metadata, ifAbsent: true, signal });
    } catch (error) {
      if ((error as PipelineError).subject?.reason === "NotImplemented")
        await client.put(address, bytes, { metadata, signal });
      else if (statusOf(error) !== 412) throw error;
    }
    const stored = await this.find();
    if (!stored) throw objectChanged(address);
    return stored;
  }

  #commitOf({ metadata: { format, commit } }: ObjectInfo): CacheCommit {
    if (Number(format) === FORMAT && commit) return { commitId: decodeURIComponent(commit) };
    requireKnownFormat(this.address, format, FORMAT, { file: this.address });
    throw new PipelineError({
      code: "cache_failed",
      subject: { file: this.address },
      message: `${this.address} lacks the metadata of a cached result.`,
      remedy: "Delete the object, and run it again.",
    });
  }
}
