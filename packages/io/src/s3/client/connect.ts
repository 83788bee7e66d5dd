import type { S3ClientConfig } from "@aws-sdk/client-s3";
import { Redactor } from "@segmentstream/errors/internal";
import type { Secret } from "@segmentstream/schema";
import { optionalPeers } from "@segmentstream/warehouse";
import { revealSecret } from "../../options/reveal-secret.js";
import type { S3Credentials, S3Options } from "../options.js";
import { Client } from "./client.js";

const CONNECT_MS = 10_000;
/** How long a server may say nothing, also in the middle of an object. */
const SILENCE_MS = 60_000;

/** Loads the SDK and reads the secrets. It sends nothing yet. */
export async function connect(
  { endpoint, region, credentials, forcePathStyle }: S3Options,
  stateDir: string,
): Promise<Client> {
  const sdk = await optionalPeers("S3", "@aws-sdk/client-s3", () => import("@aws-sdk/client-s3"));
  const keys = typeof credentials === "object" ? keysOf(credentials, stateDir) : undefined;
  const s3 = new sdk.S3({
    endpoint,
    region: region ?? (process.env.AWS_REGION || "us-east-1"),
    followRegionRedirects: true,
    forcePathStyle: forcePathStyle ?? endpoint !== undefined,
    // Google's store and others refuse the CRC32 headers that are the default. Content-MD5 guards uploads instead.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    requestHandler: { connectionTimeout: CONNECT_MS, socketTimeout: SILENCE_MS },
    ...(credentials === "anonymous" ? UNSIGNED : { credentials: keys }),
  });
  // The SDK repeats the call's name in the query, and Google's store has refused that.
  s3.middlewareStack.add(
    (next) => (call) => {
      delete (call.request as { query: Record<string, unknown> }).query["x-id"];
      return next(call);
    },
    { step: "build" },
  );
  const redactor = new Redactor();
  for (const value of [keys?.secretAccessKey, keys?.sessionToken]) redactor.learn(value ?? "", "a key of S3", "token");
  return new Client(s3, endpoint, redactor);
}

const UNSIGNED: S3ClientConfig = {
  credentials: { accessKeyId: "", secretAccessKey: "" },
  signer: { sign: async (request) => request },
};

function keysOf({ accessKeyId, secretAccessKey, sessionToken }: S3Credentials, stateDir: string) {
  const reveal = (given: string | Secret) => (typeof given === "string" ? given : revealSecret(given, "s3", stateDir));
  return {
    accessKeyId: reveal(accessKeyId),
    secretAccessKey: reveal(secretAccessKey),
    sessionToken: sessionToken && reveal(sessionToken),
  };
}
