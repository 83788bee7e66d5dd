import { isKeyShaped, roleOfName } from "@segmentstream/errors/internal";
import { isSecret } from "@segmentstream/runtime/internal";
import { partsOf } from "../define/credentials.js";
import type { Definition } from "../define/definition.js";
import type { Secrets } from "../secrets/secrets.js";

/** Where every secret of a connection is named as an id, it is one of those that lets a caller in. */
export async function learnKeysNamedAsIds(definition: Definition, secrets: Secrets): Promise<void> {
  const { kind, headers, query, path } = definition;
  if (kind !== "apiKey") return;
  const sent = [...Object.entries(headers), ...Object.entries(query), ...(path ? [["", path.secret] as const] : [])];
  const all = sent.flatMap(([place, credential]) =>
    partsOf(credential)
      .filter(isSecret)
      .map((secret) => ({ secret, role: roleOfName(secret.name) ?? roleOfName(place) })),
  );
  if (all.some(({ role }) => role !== "identifier")) return;
  for (const { secret } of all) {
    const value = await secrets.require(secret, "public");
    if (isKeyShaped(secret.name, value)) secrets.learn(value, `secret "${secret.name}"`, "token");
  }
}
