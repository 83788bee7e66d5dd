import type { ReaderContext } from "@segmentstream/core";
import type { PipelineError } from "@segmentstream/errors";
import type { PostgresLink } from "@segmentstream/warehouse/internal";
import type { Decoding } from "../read/decode.js";
import { type Column, columnsOf, requireTable, type Table } from "../read/relation.js";
import { RowMaker } from "../read/row-maker.js";
import { Enums } from "./enums.js";
import { type Facts, factsOf, obstacleIn, riskIn } from "./suitability.js";

/** One of the tables of a capture, as the catalog has it when the run begins. */
export interface CapturedTable {
  /** Its reader's name for it. */
  readonly id: string;
  readonly context: ReaderContext;
  readonly table: Table;
  /** The columns that are read, in the order of a change's cells. */
  readonly names: readonly string[];
  readonly columns: readonly Column[];
  readonly facts: Facts;
  readonly enums: Enums;
  /** Why it cannot be followed, if so. */
  readonly obstacle: PipelineError | undefined;
}

export const isFollowed = ({ obstacle, context }: CapturedTable): boolean => context.incremental && !obstacle;

/** Throws if a declared column is missing, or of a type that cannot fit. It changes nothing on the server. */
export async function inspectTable(
  link: PostgresLink,
  id: string,
  context: ReaderContext,
  { decoding, isLone }: { readonly decoding: Decoding; readonly isLone: boolean },
): Promise<CapturedTable> {
  const { schema, evolve, declared = schema, roles } = context;
  const table = await requireTable(link, id);
  const names = [...new Set([...(evolve ? table.names : []), ...Object.keys(declared), ...roles.key])];
  const facts = await factsOf(link, table, names, roles.key);
  const columns = await columnsOf(link, table, names);
  // It refuses a declared type that cannot fit, before anything is made on the server.
  new RowMaker(
    table,
    columns.filter(({ name }) => Object.hasOwn(declared, name)),
    decoding,
    context,
  );
  for (const name of table.names) if (!names.includes(name)) context.undeclared(name);
  const enums = await Enums.of(link, table, names);
  const fault = obstacleIn(table, facts, names, roles.key);
  // The author of a source of one table may vouch for a deferrable key, but not for the partitions that are yet to be made.
  const risk = isLone && !facts.isPartitioned ? undefined : riskIn(table, facts);
  // Such a source asks for its table's changes by name, so anything else that it lacks is an error.
  if (isLone && fault && !risk) throw fault;
  const obstacle = risk ?? fault;
  return { id, context, table, names, columns, facts, enums, obstacle };
}
