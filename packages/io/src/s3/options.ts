import type { Secret } from "@segmentstream/schema";

/** `secret("key")` is the variable `SEGMENTSTREAM_S3_KEY`, and `secretRef("gcs", "key")` is `SEGMENTSTREAM_GCS_KEY`. */
export interface S3Credentials {
  readonly accessKeyId: string | Secret;
  readonly secretAccessKey: string | Secret;
  readonly sessionToken?: string | Secret | undefined;
}

/** How to reach a store. */
export interface S3Options {
  /** The address of a store other than Amazon's: `"https://storage.googleapis.com"`. */
  readonly endpoint?: string | undefined;
  /** Default: `AWS_REGION`, or else `"us-east-1"`. Amazon's redirect to a bucket's own region is followed. */
  readonly region?: string | undefined;
  /** `"anonymous"` signs nothing, for a public bucket. Default: the AWS SDK's own search. */
  readonly credentials?: S3Credentials | "anonymous" | undefined;
  /** Whether the bucket goes in a request's path rather than in its host's name. Default: true with an `endpoint`. */
  readonly forcePathStyle?: boolean | undefined;
}
