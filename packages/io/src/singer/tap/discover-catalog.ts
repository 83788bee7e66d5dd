import { text } from "node:stream/consumers";
import type { ReaderContext } from "@segmentstream/core";
import { isRecord } from "@segmentstream/schema/internal";
import type { Launcher } from "../launcher.js";
import type { FromSingerOptions } from "../options.js";
import { DELETED_AT } from "./deletion-mark.js";
import { jsonIn } from "./json-in.js";
import { severalStreams, unknownStream } from "./streams.js";

interface Entry {
  readonly stream?: string;
  readonly tap_stream_id?: string;
  readonly stream_alias?: string;
  readonly key_properties?: unknown;
  readonly replication_key?: unknown;
  readonly schema?: { readonly properties?: object };
  readonly metadata?: readonly { readonly breadcrumb?: readonly string[]; readonly metadata?: object }[];
}

/** The tap's own catalog with one stream selected, and the names by which its messages may call that stream. */
export async function discoverCatalog(
  launcher: Launcher,
  { stream, discover }: FromSingerOptions,
  { schema, raw, sampling }: Pick<ReaderContext, "schema" | "raw" | "sampling">,
): Promise<{ catalog: object; names: string[] }> {
  const catalog = await ask(launcher);
  const { streams } = catalog;
  const byId = streams.filter((entry) => entry.tap_stream_id === stream);
  const matches =
    stream === undefined ? streams : byId.length > 0 ? byId : streams.filter((entry) => entry.stream === stream);
  const [chosen] = matches;
  if (!chosen) throw unknownStream(stream, streams.map(idOf));
  if (matches.length > 1) throw severalStreams(matches.map(idOf));

  const whole = withMetadata(chosen, [], { ...(isRecord(discover) && discover), selected: true });
  const wanted = new Set([...Object.keys(schema), ...neededBy(whole)]);
  const isWanted = (name: string) =>
    raw || sampling || wanted.has(name) || metadataOf(whole, ["properties", name]).inclusion === "automatic";
  // A field that is only left unmentioned is sent if the tap selects it by default.
  const selected = Object.keys(chosen.schema?.properties ?? {}).reduce(
    (entry, name) => withMetadata(entry, ["properties", name], { selected: isWanted(name) }),
    whole,
  );
  return {
    catalog: {
      ...catalog,
      streams: streams.map((entry) => (entry === chosen ? selected : withMetadata(entry, [], { selected: false }))),
    },
    names: [chosen.stream, chosen.tap_stream_id, chosen.stream_alias].filter((name) => typeof name === "string"),
  };
}

const idOf = (entry: Entry): string => String(entry.tap_stream_id ?? entry.stream);

const itemsOf = ({ metadata }: Entry): NonNullable<Entry["metadata"]> => (Array.isArray(metadata) ? metadata : []);

const itemAt = (entry: Entry, breadcrumb: readonly string[]) =>
  itemsOf(entry).find((item) => JSON.stringify(item?.breadcrumb) === JSON.stringify(breadcrumb));

const metadataOf = (entry: Entry, breadcrumb: readonly string[]): Record<string, unknown> => ({
  ...itemAt(entry, breadcrumb)?.metadata,
});

/** The fields by which a tap keeps its bookmark, and names a row or says that it was deleted. */
function neededBy(entry: Entry): unknown[] {
  const stream = metadataOf(entry, []);
  const keys = [entry.key_properties, stream["table-key-properties"], stream["view-key-properties"]];
  const bookmark = stream["replication-key"] ?? entry.replication_key ?? stream["valid-replication-keys"];
  return [...keys, bookmark, DELETED_AT].flat();
}

function withMetadata(entry: Entry, breadcrumb: readonly string[], more: object): Entry {
  const [all, found] = [itemsOf(entry), itemAt(entry, breadcrumb)];
  const changed = { breadcrumb, metadata: { ...found?.metadata, ...more } };
  return { ...entry, metadata: found ? all.map((item) => (item === found ? changed : item)) : [...all, changed] };
}

async function ask(launcher: Launcher): Promise<{ streams: Entry[] }> {
  const tap = await launcher.start("--discover");
  try {
    tap.stdin.end();
    const output = await text(tap.stdout);
    const remedy = "Correct the cause. If the tap has no --discover, drop the option discover.";
    if ((await tap.ended()) !== 0) throw tap.failure("tap_failed", remedy);
    const catalog = jsonIn(output);
    if (isRecord(catalog) && Array.isArray(catalog.streams) && catalog.streams.every(isRecord))
      return catalog as { streams: Entry[] };
    throw tap.failure("tap_failed", remedy, "printed no catalog for --discover");
  } finally {
    await tap.stop();
  }
}
