import { hash } from "node:crypto";
import type { Readable } from "node:stream";
import type { HeadObjectOutput, S3 } from "@aws-sdk/client-s3";
import { PipelineError } from "@segmentstream/errors";
import type { Redactor } from "@segmentstream/errors/internal";
import { locate } from "../address.js";
import { type Call, failureOf, objectChanged, statusOf } from "./failure.js";

/** The SDK repeats a request that fails, but not one whose body breaks off. */
const BODY_ATTEMPTS = 3;

export interface ObjectInfo {
  readonly address: string;
  readonly size: number;
  readonly etag: string;
  /** In milliseconds since 1970. NaN if the answer does not say. */
  readonly modifiedAt: number;
  readonly metadata: Readonly<Record<string, string>>;
}

export const md5Of = (bytes: Buffer): string => hash("md5", bytes, "base64");

/** The calls that S3 and the stores like it all have. Each takes an address, and fails with an error of ours. */
export class Client {
  constructor(
    private readonly s3: S3,
    private readonly endpoint: string | undefined,
    private readonly redactor: Redactor,
  ) {}

  async call<Result>(
    verb: Call["verb"],
    address: string,
    signal: AbortSignal | undefined,
    send: (s3: S3, object: ReturnType<typeof locate>, options: { abortSignal?: AbortSignal }) => Promise<Result>,
  ): Promise<Result> {
    try {
      signal?.throwIfAborted();
      // A signal for each request, since Node warns of more than ten listeners to one.
      return await send(this.s3, locate(address), { abortSignal: signal && AbortSignal.any([signal]) });
    } catch (error) {
      signal?.throwIfAborted();
      throw PipelineError.is(error)
        ? error
        : failureOf(error, { verb, address, endpoint: this.endpoint, redactor: this.redactor });
    }
  }

  /** The objects whose addresses begin with `prefix`, a page at a time. Unless `deep`, none below a further `/`. */
  async *list(prefix: string, { deep, signal }: { deep: boolean; signal: AbortSignal }): AsyncGenerator<ObjectInfo[]> {
    const { Bucket, Key: Prefix } = locate(prefix);
    const tokens = new Set<string | undefined>();
    for (let token: string | undefined; !tokens.has(token); ) {
      tokens.add(token);
      const request = { Bucket, Prefix, Delimiter: deep ? undefined : "/", ContinuationToken: token };
      const page = await this.call("listed", prefix, signal, (s3, _, options) => s3.listObjectsV2(request, options));
      // Another kind of server may answer 200 to anything, which must not pass for an empty bucket.
      if (page.Name === undefined) break;
      yield (page.Contents ?? []).map(({ Key, Size, ETag }) =>
        infoOf(`s3://${Bucket}/${Key}`, { ContentLength: Size, ETag }),
      );
      if (!page.IsTruncated) return;
      token = page.NextContinuationToken;
    }
    throw new PipelineError({
      code: "s3_failed",
      subject: { file: prefix },
      message: `${prefix} cannot be listed: the answer is no listing, or does not lead to its next page.`,
      remedy: "Check that the endpoint is the store's S3 API, and that it has ListObjectsV2.",
    });
  }

  /** Undefined if there is no such object. With `bucketExists`, that takes one request less. */
  async find(address: string, signal: AbortSignal, { bucketExists = false } = {}): Promise<ObjectInfo | undefined> {
    try {
      return infoOf(
        address,
        await this.call("read", address, signal, (s3, object, options) => s3.headObject(object, options)),
      );
    } catch (error) {
      if (bucketExists && statusOf(error) === 404) return undefined;
      if (statusOf(error) === undefined) throw error;
      // The answer to a HEAD has no body, and so no reason.
      return this.read(address, { signal }, async (_, info) => info);
    }
  }

  /** Lends an object's bytes to `use`, anew if they break off. With `etag`, only those of that version. */
  async read<Result>(
    address: string,
    { etag, signal }: { etag?: string; signal?: AbortSignal },
    use: (body: Readable, info: ObjectInfo) => Promise<Result>,
  ): Promise<Result | undefined> {
    for (let attempt = 1; ; attempt++) {
      let body: Readable | undefined;
      try {
        return await this.call("read", address, signal, async (s3, object, options) => {
          const answer = await s3.getObject({ ...object, IfMatch: etag }, options);
          body = answer.Body as Readable;
          return use(body, infoOf(address, answer));
        });
      } catch (error) {
        if (!PipelineError.is(error)) throw error;
        if (error.subject.reason === "NoSuchKey") return undefined;
        if (statusOf(error) === 412) throw objectChanged(address, "replaced");
        if (!body || !error.transient || attempt === BODY_ATTEMPTS) throw error;
      } finally {
        body?.destroy();
      }
    }
  }

  /** With `ifAbsent`, it fails with status 412 where there is an object. */
  async put(
    address: string,
    bytes: Buffer,
    {
      metadata,
      ifAbsent,
      signal,
    }: { metadata?: Record<string, string>; ifAbsent?: boolean; signal?: AbortSignal } = {},
  ): Promise<void> {
    const request = {
      Body: bytes,
      ContentMD5: md5Of(bytes),
      Metadata: metadata,
      IfNoneMatch: ifAbsent ? "*" : undefined,
    };
    await this.call("written", address, signal, (s3, object, options) =>
      s3.putObject({ ...object, ...request }, options),
    );
  }

  /** One at a time, since DeleteObjects needs a checksum that not every store takes. */
  async delete(address: string): Promise<void> {
    await this.call("deleted", address, undefined, (s3, object) => s3.deleteObject(object)).catch((error) => {
      // Amazon's store takes a missing object for deleted, but Google's does not.
      if (error.subject?.reason !== "NoSuchKey") throw error;
    });
  }

  close(): void {
    this.s3.destroy();
  }
}

const infoOf = (
  address: string,
  { ContentLength = 0, ETag = "", LastModified, Metadata = {} }: HeadObjectOutput,
): ObjectInfo => ({
  address,
  size: ContentLength,
  etag: ETag,
  modifiedAt: Number(LastModified),
  metadata: Metadata,
});
