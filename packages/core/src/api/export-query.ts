import { join } from "node:path";
import { PipelineError, preview } from "@segmentstream/errors";
import { removeHeldFolder } from "@segmentstream/runtime/internal/state-files";
import { type ColumnType, type Schema, t } from "@segmentstream/schema";
import type { ResultColumn } from "@segmentstream/warehouse";
import { makeTemporaryFolder } from "@segmentstream/warehouse/internal";
import { literal, openLocalEngine, unloadPages } from "@segmentstream/warehouse/local";
import type { PipelineDefinition } from "../define/definitions.js";
import type { QueryOutput } from "../define/output.js";
import { invalidOption } from "../errors.js";
import { findReader } from "../execute/export/spare-inputs.js";
import type { Project } from "../plan/project.js";
import { projectOf } from "./place.js";
import type { SqlOptions } from "./preview-options.js";
import { withQuery } from "./query.js";

export interface ExportQueryOptions extends SqlOptions {
  /** Called with what the output logs. */
  readonly onLog?: (message: string) => void;
}

export interface ExportedQuery {
  readonly columns: readonly string[];
  /** How many were written. */
  readonly rows: number;
}

type Row = Record<string, unknown>;

/** A result is saved in parts of this many values, which bounds the memory that it takes. */
const PART_VALUES = 1_000_000;

export async function exportQuery(
  definition: PipelineDefinition,
  text: string,
  output: QueryOutput,
  { onLog = () => {}, ...options }: ExportQueryOptions,
): Promise<ExportedQuery> {
  if (typeof output?.write !== "function")
    throw invalidOption(
      `${preview(output)} is no output for a query.`,
      "Give toSingleFile() from @segmentstream/io/files.",
    );
  const { signal = new AbortController().signal } = options;
  const { preview: _, ...access } = options;
  const project = projectOf(definition, access);
  await output.check();
  await requireUnread(output.place, project, signal);
  const folder = makeTemporaryFolder();
  try {
    return await withQuery(project, text, options, async (handle, sql) => {
      let names: readonly string[] = [];
      const onColumns = (found: readonly string[]) => {
        names = found;
      };
      const pages = () => handle.query(sql, { onColumns, signal })[Symbol.asyncIterator]();
      const types = await typesOf(await handle.columnsOf(sql), pages);
      // The names are known with the first page, where those that repeat have been made distinct.
      const schemaOf = (): Schema => Object.fromEntries(names.map((name, at) => [name, types[at] as ColumnType]));
      const { parts, count } = await saveParts(pages(), schemaOf, folder, signal);
      const log = Object.assign((message: string) => onLog(message), { info: onLog, warn: onLog });
      // While the warehouse is open, which is how an output knows its file.
      await output.write(
        { count, saveAsParquet: (path) => joinParts(parts, path, signal) },
        { schema: schemaOf(), log, signal },
      );
      return { columns: names, rows: count };
    });
  } finally {
    removeHeldFolder(folder);
  }
}

async function requireUnread(place: string, project: Project, signal: AbortSignal): Promise<void> {
  const found = await findReader([place], project, { stateDir: project.setting.stateDir, signal });
  if (!found) return;
  throw new PipelineError({
    code: "overwrites_input",
    subject: { place, source: found.source.name },
    message: `It would write ${place}, which the source "${found.source.name}" reads.`,
    remedy: "Write to another place. Nothing was written.",
  });
}

/** A type that `t` lacks is text. A number with no size of its own, such as an average in Postgres, takes a first reading to size. */
async function typesOf(columns: readonly ResultColumn[], pages: () => AsyncIterator<Row[]>): Promise<ColumnType[]> {
  const sizes = columns.map(({ unsized }) => (unsized ? { whole: 0, scale: 0 } : undefined));
  if (sizes.some(Boolean)) {
    for await (const page of { [Symbol.asyncIterator]: pages }) {
      for (const row of page) {
        for (const [at, value] of Object.values(row).entries()) {
          const size = sizes[at];
          if (!size || value === null) continue;
          const [, whole, fraction = ""] = /^-?0*(\d*)(?:\.(\d+))?$/.exec(String(value)) ?? [];
          size.whole = Math.max(size.whole, whole?.length ?? Number.POSITIVE_INFINITY);
          size.scale = Math.max(size.scale, fraction.length);
        }
      }
    }
  }
  return columns.map(({ type = t.string(), sqlType }, at) => {
    const size = sizes[at];
    // A model would store a map as JSON, but a query gives its text.
    if (type.kind === "json" && !/json/i.test(sqlType)) return t.string();
    // A model takes these as int64s and checks each, but a hash or a sum may well be larger.
    if (/^(UBIGINT|U?HUGEINT)$/.test(sqlType)) return t.decimal(38, 0);
    if (!size) return { ...type, nullable: true };
    return size.whole + size.scale <= 38 ? t.decimal(38, size.scale) : t.string();
  });
}

async function saveParts(
  pages: AsyncIterator<Row[]>,
  schemaOf: () => Schema,
  folder: string,
  signal: AbortSignal,
): Promise<{ parts: string[]; count: number }> {
  const parts: string[] = [];
  let count = 0;
  try {
    let next = await pages.next();
    const schema = schemaOf();
    async function* part(): AsyncGenerator<Row[]> {
      const last = count + PART_VALUES / Object.keys(schema).length;
      for (; !next.done && count < last; next = await pages.next()) {
        count += next.value.length;
        yield next.value;
      }
    }
    do {
      const path = join(folder, String(parts.length));
      await unloadPages(part(), { schema, path, signal });
      parts.push(path);
    } while (!next.done);
  } catch (cause) {
    if (!PipelineError.is(cause) || cause.code !== "invalid_value") throw cause;
    throw new PipelineError({ ...cause.toJSON(), remedy: "Cast that column to text in the query.", cause });
  } finally {
    await pages.return?.();
  }
  return { parts, count };
}

async function joinParts(parts: readonly string[], path: string, signal: AbortSignal): Promise<void> {
  const engine = await openLocalEngine(signal);
  const rows = `from read_parquet(${literal(parts)}, hive_partitioning = false)`;
  await engine.run(`copy (${rows}) to ${literal(path)} (format parquet)`).finally(() => engine.close());
}
