import { PipelineError } from "@segmentstream/errors";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import { isRecord } from "@segmentstream/schema/internal";

const FORMAT = 1;

/** The default secret store, in a target's state folder. It has each value under `key/name`. */
export const SECRETS_FILE = "secrets.json";

export const secretsText = (secrets: Readonly<Record<string, string>>): string =>
  `${JSON.stringify({ format: FORMAT, secrets }, null, 2)}\n`;

/** The secrets in the text of `file`. */
export function secretsIn(text: string, file: string): Record<string, string> {
  const { format, secrets } = parsed(text);
  requireKnownFormat(`The secret store ${file}`, format, FORMAT, { file });
  if (format === FORMAT && isRecord(secrets)) return secrets as Record<string, string>;
  throw secretStoreFailure(file, "is damaged", "Restore it, or delete it and configure the connections again.");
}

export const secretStoreFailure = (
  file: string,
  what: string,
  remedy = "Check the file's owner and permissions, and the free disk space.",
): PipelineError =>
  new PipelineError({
    code: "secret_store_failed",
    subject: { file },
    message: `The secret store ${file} ${what}.`,
    remedy,
  });

// The parser's own message would quote the file.
function parsed(text: string): { format?: unknown; secrets?: unknown } {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
