export { secret, secretRef } from "@segmentstream/schema";
export { fromS3 } from "./s3/from-s3.js";
export type { S3Credentials, S3Options } from "./s3/options.js";
export { s3Cache } from "./s3/s3-cache.js";
export { toS3 } from "./s3/to-s3.js";
