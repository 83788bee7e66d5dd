import { messageOf, PipelineError } from "@segmentstream/errors";
import { optionalPeers } from "@segmentstream/warehouse";

/** Where Temporal is. What is left out comes from Temporal's own variables and configuration file, with TLS and API keys. */
export interface TemporalServer {
  /** `host:port`. Default: `TEMPORAL_ADDRESS`, else `localhost:7233`. */
  readonly address?: string | undefined;
  /** Default: `TEMPORAL_NAMESPACE`, else `default`. */
  readonly namespace?: string | undefined;
}

/** The workflow's bundle holds this version of the SDK, and a worker must match it. */
const PACKAGES =
  "@temporalio/client@1.28.0 @temporalio/worker@1.28.0 @temporalio/activity@1.28.0 @temporalio/envconfig";

export const fromSdk = <Loaded>(load: () => Promise<Loaded>): Promise<Loaded> =>
  optionalPeers("Temporal", PACKAGES, load);

export async function settingsOf(server: TemporalServer) {
  const { loadClientConnectConfig } = await fromSdk(() => import("@temporalio/envconfig"));
  try {
    const { namespace, connectionOptions } = loadClientConnectConfig();
    const address = server.address ?? (connectionOptions.address || "localhost:7233");
    return { namespace: server.namespace ?? (namespace || "default"), connection: { ...connectionOptions, address } };
  } catch (cause) {
    const remedy = "Check the TEMPORAL_ variables, and the files that they name.";
    throw new PipelineError({
      code: "temporal_failed",
      message: `Temporal's settings cannot be used: ${messageOf(cause)}`,
      remedy,
      cause,
    });
  }
}

export function temporalError(cause: unknown, address: string): PipelineError {
  if (PipelineError.is(cause)) return cause;
  const inner = (cause as Error | undefined)?.cause;
  return new PipelineError({
    code: "temporal_failed",
    message: `Temporal at ${address} failed: ${messageOf(cause)}${inner ? ` (${messageOf(inner)})` : ""}`,
    remedy:
      "Check the address, the namespace, TEMPORAL_API_KEY and the TEMPORAL_TLS variables, and that the server is up.",
    transient: true,
    cause,
  });
}
