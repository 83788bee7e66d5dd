// A server runs the SQL that it validated, whatever has been saved since. Any other caller reads its files at each call.

// The command and core may each have their own copy of this package.
const PINNED = Symbol.for("segmentstream.pinnedFiles");
const holder = globalThis as { [PINNED]?: WeakMap<object, unknown> };

/** From now on a pipeline keeps what it first reads of its files. One that is loaded anew reads them anew. */
export function pinFiles(): void {
  holder[PINNED] ??= new WeakMap();
}

/** `name` is the part of a pipeline's definition that names the files. */
export function readPinned<Content>(name: object, read: () => Content): Content {
  const pinned = holder[PINNED];
  if (!pinned) return read();
  if (!pinned.has(name)) pinned.set(name, read());
  return pinned.get(name) as Content;
}
