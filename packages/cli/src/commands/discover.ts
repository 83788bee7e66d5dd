import { basename, dirname } from "node:path";
import type { Discovery } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import type { FromFilesOptions } from "@segmentstream/io/files";
import { t } from "@segmentstream/schema";
import { snakeCase } from "@segmentstream/schema/internal";
import type { Command } from "commander";
import { invalidUsage, UsageError } from "../errors.js";
import { loadPipeline } from "../load/load-pipeline.js";
import { accessOf, addWarehouseOptions, type WarehouseFlags } from "../options.js";
import type { Context, Outcome } from "../outcome.js";
import { isInBucket, schemaDeclaration, sourceDeclaration } from "../output/declaration.js";
import { toCount, toList } from "../parsers.js";
import type { Act } from "../program.js";

interface DiscoverFlags extends WarehouseFlags, FromFilesOptions {
  readonly asset?: string;
  readonly day?: string;
  readonly limit?: number;
}

/** The flag of each option of `fromFiles` that settles what a file leaves open. */
const FILE_FLAGS = {
  format: ["--format <format>", "csv, json, jsonl, parquet, xlsx or zip (default: by the extension)"],
  sheet: ["--sheet <name>", "a workbook's sheet, or a glob of several"],
  members: ["--members <glob>", "the members to read in a zip archive"],
  encoding: ["--encoding <name>", "the text's encoding (default: UTF-8)"],
  delimiter: ["--delimiter <character>", "what separates CSV cells"],
  header: ["--header", "the first row is a header, even if it looks like data"],
  totals: ["--totals <action>", "skip or keep rows of totals"],
  repeatedHeaders: ["--repeated-headers <action>", "skip or keep rows that repeat the header"],
  notes: ["--notes <action>", "skip or keep a row of units and lines of words"],
  decimal: ["--decimal <mark>", "the decimal mark"],
  thousands: ["--thousands <mark>", "what groups digits"],
  dateFormat: ["--date-format <format>", "how dates are written, such as %d/%m/%Y"],
  timestampFormat: ["--timestamp-format <format>", "how timestamps are written"],
  timezone: ["--timezone <zone>", "the zone of times that have no offset"],
  records: ["--records <path>", "the array that holds a JSON document's records"],
} as const;

const FILE_ROWS = 10_000;

export function defineDiscover(program: Command, act: Act): void {
  const command = program
    .command("discover")
    .description("propose a schema as TypeScript, for a file or an asset")
    .argument("[path]", "a CSV, JSON, JSON Lines, Parquet, Excel or zip file, a glob, or an s3:// address")
    .option("--asset <name>", "a source, model or external of the pipeline, instead of a file")
    .option("--day <day>", "with --asset, the partition to sample, by a date or its key")
    .option("--limit <rows>", "how many rows to sample (default: 10000 of a file, 1000 of an asset)", toCount);
  for (const [flag, description] of Object.values(FILE_FLAGS)) command.option(flag, description);
  command.option("--max-unpacked-bytes <bytes>", "how much an archive or a workbook may unpack to", toCount);
  command.option("--no-header", "the file has no header");
  command.option("--table <number>", "which of a file's tables to read, or only", (text) => Number(text) || text);
  command.option("--nulls <text>", "a text that means null; repeat it for more", toList);
  act(addWarehouseOptions(command), discover);
}

async function discover(flags: DiscoverFlags, context: Context, path: string | undefined): Promise<Outcome> {
  const { asset, day, limit } = flags;
  const names = [...Object.keys(FILE_FLAGS), "maxUnpackedBytes", "table", "nulls"] as (keyof FromFilesOptions)[];
  const given = Object.fromEntries(names.flatMap((name) => (flags[name] === undefined ? [] : [[name, flags[name]]])));
  if (path !== undefined && asset === undefined && day === undefined)
    return discoverFile(path, given, limit ?? FILE_ROWS, context);
  if (asset === undefined || path !== undefined || Object.keys(given).length > 0) {
    throw invalidUsage(
      (path ?? asset) === undefined ? "Nothing is named to discover." : "The arguments mix a file's and an asset's.",
      "Give a PATH, perhaps with the options of fromFiles; or --asset NAME, perhaps with --day.",
    );
  }
  const pipeline = await loadPipeline(flags, context);
  const onLog = (message: string) => context.terminal.say(message);
  const discovery = await pipeline.discover(asset as never, { ...accessOf(flags, context), day, limit, onLog });
  return outcomeOf(asset, discovery, schemaDeclaration(discovery));
}

async function discoverFile(path: string, given: FromFilesOptions, limit: number, context: Context): Promise<Outcome> {
  const reader = isInBucket(path)
    ? (await import("@segmentstream/io/s3")).fromS3(path, given)
    : (await import("@segmentstream/io/files")).fromFiles(path, given);
  const { dialect } = (await import("@segmentstream/warehouse/duckdb")).duckdb();
  const roles = { key: [], partition: undefined, cursor: undefined, each: undefined };
  const plain = {
    raw: false,
    infers: false,
    daily: false,
    partitioning: undefined,
    incremental: false,
    each: undefined,
    roles,
    bind: String,
  };
  const [problem] = reader.problems?.({ ...plain, schema: { any: t.json() }, dialect, params: [] }) ?? [];
  if (problem) throw new UsageError(problem);

  const about = {
    partition: undefined,
    partitioning: undefined,
    roles,
    each: undefined,
    params: {},
    bind: String,
    limit,
    signal: context.signal,
  };
  // No flag can name a secret, so the state folder is never read.
  const found = (await reader.discover?.({ ...about, stateDir: "." }).catch((error: unknown) => {
    throw withNextCommand(error);
  })) as Discovery;
  const discovery = { ...found, options: { ...given, ...found.options } as Discovery["options"] };
  const name = sourceName(path);
  return outcomeOf(name, discovery, sourceDeclaration(name, path, discovery));
}

/** An encoding is never guessed, so the refusal gives the command to run with the most common one. */
function withNextCommand(error: unknown): unknown {
  if (!PipelineError.is(error) || error.code !== "invalid_encoding" || !error.message.includes("not UTF-8"))
    return error;
  const words = process.argv
    .slice(2)
    .map((word) => (/^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  // Only UTF-16 with no byte-order mark is refused without a line.
  const [encoding, kind] = error.subject.line
    ? ["windows-1252", "saved on Windows in a Western language"]
    : ["utf-16le", "saved as UTF-16"];
  const command = `npx segmentstream ${words.join(" ")} --encoding ${encoding}`;
  return new PipelineError({
    ...error.toJSON(),
    remedy: `Name its encoding, such as windows-1250, shift_jis or gbk. If it was ${kind}, run: ${command}`,
  });
}

/** `orders` for `data/Orders*.csv` and for `orders/*.csv`. */
function sourceName(path: string): string {
  const [ofFile, ofFolder] = [basename(path).replace(/\..*/s, ""), basename(dirname(path))].map((name) =>
    snakeCase(name.normalize("NFC").replace(/\p{M}|[*?[{].*/gsu, "")),
  );
  return [...(ofFile || ofFolder || "rows")].slice(0, 60).join("");
}

const outcomeOf = (name: string, discovery: Discovery, code: string): Outcome => ({
  json: { name, ...discovery, code },
  text: () => [code],
});
