import { fileError } from "../../files/file-error.js";
import type { Expectation } from "../../files/file-store.js";
import type { FilledPath } from "../../files/placeholders.js";
import type { Client, ObjectInfo } from "../client/client.js";
import { selectionOf } from "./selection.js";

/** The objects that an address names, sorted as files are. A name that exists is itself, whatever characters it has. */
export async function listObjects(
  client: Client,
  path: FilledPath,
  { allowEmpty, isOneOfMany }: Expectation,
  signal: AbortSignal,
): Promise<ObjectInfo[]> {
  const { search, matches } = await selectionOf(path);
  const about = { name: path.text };
  if (!search) {
    const found = await client.find(path.text, signal);
    if (found) return [found];
    if (allowEmpty && isOneOfMany) return [];
    throw fileError(about, {
      code: "file_not_found",
      what: "there is no such object.",
      remedy: `Correct the address, or end it with / for all the objects below it.${isOneOfMany ? " If there may be none, set allowEmpty: true." : ""}`,
    });
  }

  const objects: ObjectInfo[] = [];
  for await (const page of client.list(search.prefix, { deep: search.deep, signal }))
    objects.push(...page.filter(({ address }) => matches(address)));
  if (objects.length === 0 && !allowEmpty) {
    throw fileError(about, {
      code: "file_not_found",
      what: "no object matches.",
      remedy: "Correct the pattern, or set allowEmpty: true if there may be no objects.",
      option: "allowEmpty",
    });
  }
  return inOrder(objects, path);
}

/** The objects that match an address, as they are read. */
export function inOrder(objects: ObjectInfo[], path: FilledPath): ObjectInfo[] {
  const named = objects.find(({ address }) => address === path.text);
  return named ? [named] : objects.sort((a, b) => (a.address < b.address ? -1 : 1));
}
