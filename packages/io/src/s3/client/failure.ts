import { messageOf, PipelineError } from "@segmentstream/errors";
import type { Redactor } from "@segmentstream/errors/internal";
import { locate } from "../address.js";

export interface Call {
  /** What was being done to the address, as in "cannot be listed". */
  readonly verb: "listed" | "read" | "written" | "deleted";
  readonly address: string;
  readonly endpoint: string | undefined;
  readonly redactor: Redactor;
}

const PERMISSIONS = {
  listed: "s3:ListBucket",
  read: "s3:GetObject and s3:ListBucket",
  written: "s3:PutObject",
  deleted: "s3:DeleteObject",
};

const REFUSED_KEYS = /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken\w*|InvalidSecurity)$/;
const WRONG_REGION = /^(AuthorizationHeaderMalformed|PermanentRedirect|IllegalLocationConstraintException)$/;
const PASSING = /^(RequestTimeout|ConditionalRequestConflict|NoSuchUpload|BadDigest|IncompleteBody)$/;
const NETWORK = /^(E(CONN\w+|PIPE|TIMEDOUT|NOTFOUND|AI_AGAIN|HOST\w+|NET\w+)|ERR_STREAM_PREMATURE_CLOSE)$/;

/** Puts a failure of the SDK, the network or the store in the user's terms. */
export function failureOf(error: unknown, { verb, address, endpoint, redactor }: Call): PipelineError {
  const {
    name = "Error",
    code,
    $metadata,
  } = error as { name?: string; code?: string; $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode;
  const reason = status === undefined ? (code ?? name) : name;
  const said = redactor.message(messageOf(error));
  const detail = [
    reason,
    said
      .replace(/\p{Cc}.*/su, "")
      .slice(0, 300)
      .replace(/\.$/, ""),
  ]
    .filter(Boolean)
    .join(": ");
  const server = endpoint ?? "S3";
  const failure = (code: string, what: string, remedy: string, transient = false) =>
    new PipelineError({
      code,
      subject: { file: address, reason, ...(status && { status }) },
      message: `${address} cannot be ${verb}: ${what} (${detail}).`,
      remedy,
      transient,
      // The SDK's own error holds the signed request, with any session token.
      cause: Object.assign(new Error(said), { name }),
    });

  if (name === "CredentialsProviderError") {
    const remedy = "Give the option credentials, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";
    return failure("missing_secret", "the AWS SDK found no credentials", remedy);
  }
  if (name === "NoSuchBucket") {
    const what = `${server} has no bucket "${locate(address).Bucket}"`;
    return failure("bucket_not_found", what, "Correct the name or the endpoint, or create the bucket.");
  }
  if (REFUSED_KEYS.test(name))
    return failure(
      "access_denied",
      `${server} refused the credentials`,
      "Correct or renew them, and check the endpoint.",
    );
  if (WRONG_REGION.test(name))
    return failure("s3_failed", `${server} refused the region`, "Set the option region to the bucket's.");
  if (name === "AccessDenied" || (status === 403 && name === "Unknown") || status === 401)
    return failure("access_denied", `${server} denied access`, `Use credentials that have ${PERMISSIONS[verb]} there.`);
  if (name === "TimeoutError" || NETWORK.test(code ?? "")) {
    const remedy = "Check the endpoint, the network and the server, and run it again.";
    return failure("s3_unavailable", `the connection to ${server} failed`, remedy, true);
  }
  if (PASSING.test(name) || status === 429 || (status !== undefined && status >= 500 && status !== 501))
    return failure(
      "s3_unavailable",
      `${server} could not finish the request`,
      "Run it again, or check the server.",
      true,
    );
  return failure(
    "s3_failed",
    `the request to ${server} failed`,
    "Check the address, the endpoint and the bucket's settings.",
  );
}

/** The HTTP status behind a failure, if there was an answer. */
export const statusOf = (error: unknown): unknown => (PipelineError.is(error) ? error.subject.status : undefined);

export const objectChanged = (address: string, how = "replaced or deleted"): PipelineError =>
  new PipelineError({
    code: "object_changed",
    subject: { file: address },
    message: `${address} was ${how} after it was found, and before it was read.`,
    remedy: "Run it again. With retry(), the step does so by itself.",
    transient: true,
  });
