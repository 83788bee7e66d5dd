import { placeName } from "../files/csv/header/headless.js";
import { loosely, plainName } from "../files/field-names.js";
import type { FromFilesOptions } from "../files/options.js";
import type { Note } from "./sample.js";

export interface Naming {
  /** From each name to declare to its header. */
  readonly headers: ReadonlyMap<string, string>;
  /** The option `columns`, if a name would not find its header by itself. */
  readonly options: FromFilesOptions;
  readonly notes: readonly Note[];
}

/** Gives each header a name in snake case, or the one that `columns` has for it. A repeated one is read by its place. */
export function nameColumns(all: readonly string[], { columns: given = {} }: FromFilesOptions): Naming {
  const counts = new Map<string, number>();
  for (const key of all.flatMap((header) => [`=${header}`, `~${loosely(header)}`]))
    counts.set(key, (counts.get(key) ?? 0) + 1);
  const unnamed = { message: "A column with no header is left out. Give each a header of its own." };
  const notes = all.includes("") ? [unnamed] : [];

  const headers = new Map<string, string>();
  const columns: Record<string, string> = { ...given };
  for (const [at, text] of all.entries()) {
    if (text === "") continue;
    const header = counts.get(`=${text}`) === 1 ? text : placeName(at);
    const chosen = Object.keys(given).find((name) => loosely(given[name] as string) === loosely(header));
    const plain = plainName(text, at);
    let name = chosen !== undefined && !headers.has(chosen) ? chosen : plain;
    const isAnothers = () => name !== text && name !== chosen && (all.includes(name) || Object.hasOwn(given, name));
    for (let count = 2; headers.has(name) || isAnothers(); count++) name = `${plain}_${count}`;
    headers.set(name, header);
    const findsItself = name === header || (loosely(name) === loosely(header) && counts.get(`~${loosely(name)}`) === 1);
    if (name !== chosen && !findsItself) columns[name] = header;
  }
  return { headers, options: Object.keys(columns).length > Object.keys(given).length ? { columns } : {}, notes };
}
