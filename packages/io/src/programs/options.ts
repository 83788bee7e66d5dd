import { createHash } from "node:crypto";
import { win32 } from "node:path";
import { isSecret } from "@segmentstream/runtime/internal";
import { type Json, type Secret, toJsonText } from "@segmentstream/schema";
import { isRecord, MAX_JSON_DEPTH } from "@segmentstream/schema/internal";
import { variableOfSecret } from "../options/reveal-secret.js";
import { isName, type Rule } from "../options/rules.js";

/** A program, or a program and its arguments. No shell reads it. */
export type Command = string | readonly string[];

/** JSON in which a `secret()` may stand for a string. */
export type Setting =
  | string
  | number
  | bigint
  | boolean
  | null
  | Secret
  | readonly Setting[]
  | { readonly [name: string]: Setting | undefined };

/** Variables for a program, beside those that it inherits. */
export type Environment = Readonly<Record<string, string | Secret>>;

export const COMMAND: Rule = [
  (value) => isName(value) || (Array.isArray(value) && isName(value[0]) && value.every(isText)),
  'a program, or an array of a program and its arguments, such as ["python3", "tap.py"]',
  "private",
];

export const ENVIRONMENT: Rule = [
  (value) =>
    isRecord(value) &&
    Object.entries(value).every(([name, item]) => /^[^=\0]+$/.test(name) && (isText(item) || isSecret(item))),
  "an object of strings and secrets",
  "private",
];

const isText = (value: unknown): boolean => value === "" || isName(value);

export function isSetting(value: unknown, depth = 0): boolean {
  if (isSecret(value)) return isName(value.name);
  if (Array.isArray(value) || isRecord(value)) {
    const items = Array.isArray(value) ? value : Object.values(value).filter((item) => item !== undefined);
    return depth < MAX_JSON_DEPTH && items.every((item) => isSetting(item, depth + 1));
  }
  return value === null || Number.isFinite(value) || ["string", "boolean", "bigint"].includes(typeof value);
}

export const wordsOf = (command: Command): readonly string[] => (typeof command === "string" ? [command] : command);

/** `.venv/bin/tap-github` gives `tap-github`. */
export const nameOf = (command: Command): string => win32.parse(wordsOf(command)[0] ?? "").name.replace(/[^\w-]/g, "_");

/** A copy with each secret replaced. */
export function withSecrets(value: unknown, replace: (secret: Secret) => string): unknown {
  if (isSecret(value)) return replace(value);
  if (Array.isArray(value)) return value.map((item) => withSecrets(item, replace));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, withSecrets(item, replace)]));
}

/** For the manifest. A plain setting or argument may be a credential too, so only a digest tells that one has changed. */
export function describeSettings(settings: object, key: string): { secrets: string[]; settings: Json } {
  const secrets = new Set<string>();
  const named = withSecrets(settings, (secret) => {
    const variable = variableOfSecret(secret, key);
    secrets.add(variable);
    return variable;
  });
  return {
    secrets: [...secrets].sort(),
    settings: createHash("sha256").update(toJsonText(named)).digest("hex").slice(0, 12),
  };
}
