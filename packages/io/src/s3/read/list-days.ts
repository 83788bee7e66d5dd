import { MAY_BE_EMPTY } from "../../files/file-store.js";
import { forEachConcurrently } from "../../files/for-each-concurrently.js";
import { daysIn, type FilledPath } from "../../files/placeholders.js";
import type { Client, ObjectInfo } from "../client/client.js";
import { statusOf } from "../client/failure.js";
import { inOrder, listObjects } from "./list-objects.js";
import { type Selection, selectionOf } from "./selection.js";

/** A listing's pages come one after another, whereas days are asked for several at once. */
const DAYS_PER_PAGE = 4;

/** The objects that each day's address names: from one listing, unless asking for each day does better. */
export async function listDays(
  client: Client,
  paths: ReadonlyMap<string, FilledPath>,
  signal: AbortSignal,
): Promise<Map<string, ObjectInfo[]>> {
  const together = paths.size > 1 && (await listTogether(client, paths, signal).catch(unlessForbidden));
  if (together) return together;
  const found = new Map<string, ObjectInfo[]>();
  await forEachConcurrently(paths, async ([day, path]) =>
    found.set(day, await listObjects(client, path, MAY_BE_EMPTY, signal)),
  );
  return found;
}

/** Credentials may read objects, or list a day's folder, and yet not list what lies above. */
function unlessForbidden(error: unknown): undefined {
  if (statusOf(error) !== 403) throw error;
}

/** Undefined if the days are in several buckets, or among too many other objects. */
async function listTogether(
  client: Client,
  paths: ReadonlyMap<string, FilledPath>,
  signal: AbortSignal,
): Promise<Map<string, ObjectInfo[]> | undefined> {
  const days = new Map<string, Selection & { path: FilledPath; start: string; objects: ObjectInfo[] }>();
  for (const [day, path] of paths) {
    const selection = await selectionOf(path);
    days.set(day, { ...selection, path, start: selection.search?.prefix ?? path.text, objects: [] });
  }
  const prefix = [...days.values()].map(({ start }) => start).reduce(commonPrefix);
  if (!prefix.includes("/", "s3://".length)) return undefined;
  const deep = [...days.values()].some(({ search, start }) => search?.deep || start.includes("/", prefix.length));

  let pages = 0;
  for await (const page of client.list(prefix, { deep, signal })) {
    if (pages++ > paths.size / DAYS_PER_PAGE) return undefined;
    for (const object of page) {
      for (const key of daysIn(object.address)) {
        const day = days.get(key);
        if (day?.matches(object.address)) day.objects.push(object);
      }
    }
  }
  return new Map([...days].map(([day, { objects, path }]) => [day, inOrder(objects, path)]));
}

function commonPrefix(one: string, other: string): string {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return one.slice(0, length);
}
