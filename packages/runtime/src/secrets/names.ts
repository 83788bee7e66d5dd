import type { Secret } from "@segmentstream/schema";

export const isSecret = (value: unknown): value is Secret => (value as Secret | undefined)?.kind === "secret";

/** The environment variable that holds a secret. */
export const variableOf = (owner: string, name: string): string =>
  `SEGMENTSTREAM_${owner}_${name}`.toUpperCase().replaceAll("-", "_");
