import type { Destination, Pipeline, Reader, TablesReader } from "@segmentstream/core";
import { definitionOf, fromDefinition } from "@segmentstream/core/internal";
import { toFolder } from "@segmentstream/io/files";
import { type OnBoundary, withDeliveryBoundaries } from "./boundaries.js";
import { recorded, recordedRows } from "./recordings.js";
import { type Pipelines, pathIn, type Setup, type Turn } from "./setup.js";

type Definition = ReturnType<typeof definitionOf>["definitions"][number];

/** The pipeline of a turn, with a harmless stand-in for each part that reaches beyond the warehouse. */
export function withStandIns(
  { current, old }: Pipelines,
  setup: Setup,
  turn: Turn,
  onBoundary: OnBoundary = () => {},
): Pipeline {
  const isOld = turn === "first" && old !== current;
  const definition = definitionOf(isOld ? old : current);
  const output = toFolder(pathIn(setup, "exports"), { format: "jsonl" });

  function standIn(part: Definition): Definition {
    // The old version has other code, so its answers are recorded apart.
    const recorder = { folder: pathIn(setup, "recordings"), asset: isOld ? `${part.name} (old)` : part.name };
    const filesFor = (real: Pick<Destination, "describe" | "place">, route: number) =>
      withDeliveryBoundaries(output.standIn(real, `${part.name}/${route}`), { asset: part.name, route }, onBoundary);
    switch (part.kind) {
      case "task": {
        const real = (context: never) => recorded(recorder, context, () => part.body(context));
        return { ...part, cache: undefined, body: setup.tasks.includes(part.name) ? real : () => undefined };
      }
      case "export": {
        const routes = part.routes.map((route, at) => ({ ...route, destination: filesFor(route.destination, at + 1) }));
        return { ...part, routes };
      }
      case "source": {
        const { body, deadLetters, shape, schema, rest = "ignore" } = part;
        const columns = shape || !schema || rest !== "ignore" ? undefined : Object.keys(schema);
        return {
          ...part,
          deadLetters: deadLetters?.to ? { ...deadLetters, to: filesFor(deadLetters.to, 1) } : deadLetters,
          body:
            "reader" in body
              ? { reader: unacknowledging(body.reader) }
              : { rows: recordedRows(recorder, body.rows as never, columns) as never },
        };
      }
      default:
        return part;
    }
  }

  const readers = definition.readers.map((each) => ({ ...each, reader: unacknowledgingTables(each.reader) }));
  return fromDefinition({ ...definition, definitions: definition.definitions.map(standIn), readers, notifiers: [] });
}

/** Told of a commit, a reader may have its origin discard rows that only the scratch warehouse has. */
const unacknowledging = (reader: Reader): Reader =>
  Object.create(reader, {
    ...Object.fromEntries(
      (["describe", "fingerprint", "problems", "versions", "reads"] as const).map((name) => [
        name,
        { value: reader[name]?.bind(reader) },
      ]),
    ),
    open: {
      async *value(context: Parameters<Reader["open"]>[0]) {
        for await (const piece of reader.open(context)) yield { ...piece, committed: undefined };
      },
    },
  });

const unacknowledgingTables = (reader: TablesReader): TablesReader => ({
  name: reader.name,
  describe: () => reader.describe(),
  problems: () => reader.problems?.() ?? [],
  tables: (context) => reader.tables(context),
  about: (table) => reader.about(table),
  async *open(context) {
    for await (const batch of reader.open(context)) yield { ...batch, committed: undefined };
  },
});
