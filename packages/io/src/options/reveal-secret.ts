import { readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PipelineError } from "@segmentstream/errors";
import { SECRETS_FILE, secretStoreFailure, secretsIn, variableOf } from "@segmentstream/runtime/internal";
import type { Secret } from "@segmentstream/schema";

/** `key` is what a secret with no owner of its own is filed under. */
export const variableOfSecret = ({ owner, name }: Secret, key: string): string => variableOf(owner ?? key, name);

/** A secret's value: from its variable, or else from the default store, as for a connection. */
export function revealSecret(secret: Secret, key: string, stateDir: string): string {
  const [variable, entry] = [variableOfSecret(secret, key), `${secret.owner ?? key}/${secret.name}`];
  // A pasted value often ends in a line break.
  const value = process.env[variable]?.trim() || storedIn(join(stateDir, SECRETS_FILE))[entry]?.trim();
  if (value) return value;
  throw new PipelineError({
    code: "missing_secret",
    subject: { secret: secret.name, variable },
    message: `There is no value for the secret "${secret.name}".`,
    remedy: `Set ${variable}, in the environment or in the .env file, or put "${entry}" in the secret store.`,
  });
}

function storedIn(file: string): Record<string, string> {
  let text: string;
  try {
    text = readFileSync(file, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return {};
    throw secretStoreFailure(file, `cannot be read: ${messageOf(error)}`);
  }
  return secretsIn(text, file);
}
