import { firstWildcard, globFrom, globMatcher } from "../../files/glob.js";
import type { FilledPath } from "../../files/placeholders.js";

/** The objects that an address takes in. */
export interface Selection {
  /** What to list. Undefined if the address is one object's. */
  readonly search?: { readonly prefix: string; readonly deep: boolean };
  matches(address: string): boolean;
}

export async function selectionOf(given: FilledPath): Promise<Selection> {
  const suffix = given.text.endsWith("/") ? "**" : given.text.includes("/", "s3://".length) ? "" : "/**";
  const path = { ...given, text: given.text + suffix };
  const { text, mask } = path;
  const wildcard = firstWildcard(path);
  if (wildcard < 0) return { matches: (address) => address === text };

  const escaped = [...text.matchAll(/\\/g)].find(({ index }) => mask[index] !== "v")?.index ?? wildcard;
  // MinIO takes a prefix that ends in "/." for a path.
  const prefix = text.slice(0, Math.min(wildcard, escaped)).replace(/\/\.+$/, "/");
  const start = prefix.lastIndexOf("/") + 1;
  const glob = globFrom(path, start);
  const isMatch = await globMatcher(glob);
  return {
    search: { prefix, deep: /\/|\*\*/.test(glob) },
    // Consoles make an empty object that ends in a slash, to show a folder.
    matches: (address) =>
      address === text || (address.startsWith(prefix) && !address.endsWith("/") && isMatch(address.slice(start))),
  };
}
