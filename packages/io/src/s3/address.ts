import { PipelineError, type Problem, preview } from "@segmentstream/errors";
import { invalidOption } from "../options/rules.js";
import type { S3Options } from "./options.js";

// An address is `s3://bucket/key`. Unlike a URL's path, its key is never percent-encoded.

const ADDRESS = /^s3:\/\/([\w-][\w.-]*)(?:\/([^\0]*))?$/;

/** `address` may still have placeholders. */
export function addressProblems(address: unknown, caller: string): Problem[] {
  if (typeof address === "string" && ADDRESS.test(address.replace(/\{\w+\}/g, "x"))) return [];
  const shown = typeof address === "string" ? address.replace(/^(\w+:\/\/)[^/]*:.*@/s, "$1…@") : address;
  const remedy = String(address).startsWith("gs://")
    ? 'Begin it with s3://, and set endpoint to "https://storage.googleapis.com".'
    : `Give one such as "s3://bucket/folder/a.csv". A server's own address goes in the option endpoint.`;
  return [invalidOption("path", `${caller}() was given ${preview(shown)} for an address.`, remedy)];
}

export function locate(address: string): { Bucket: string; Key: string } {
  const [, Bucket, Key = ""] = ADDRESS.exec(address) ?? [];
  if (Bucket !== undefined) return { Bucket, Key };
  throw new PipelineError({
    code: "invalid_parameter",
    subject: { file: address },
    message: `With its placeholders filled in, the address is ${preview(address)}, which names no bucket.`,
    remedy: 'Give a name of letters, digits, ".", "-" and "_".',
  });
}

/** What follows an address in a place, since buckets of one name may be on several servers. */
export const serverSuffix = ({ endpoint }: S3Options): string => (endpoint ? ` at ${new URL(endpoint).host}` : "");
