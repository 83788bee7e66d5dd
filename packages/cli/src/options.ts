import { resolve } from "node:path";
import type {
  Duration,
  Partitions,
  Pipeline,
  PlaceOptions,
  PlanOptions,
  ReadOptions,
  RunOptions,
} from "@segmentstream/core";
import { type PipelineError, toMilliseconds } from "@segmentstream/schema";
import { type Command, InvalidArgumentError } from "commander";
import { UsageError } from "./errors.js";
import type { Context } from "./outcome.js";

export interface GlobalFlags {
  readonly file?: string;
  readonly target?: string;
  readonly param?: Record<string, string>;
}

export function addGlobalOptions(program: Command): Command {
  return program
    .option("-f, --file <path>", "the pipeline's file (default: pipeline.ts)", toPath)
    .option("-t, --target <name>", "one of the pipeline's targets (or set SEGMENTSTREAM_TARGET)")
    .option("-p, --param <name=value>", "a parameter's value; repeat it for more", toParams)
    .option("--json", "print one JSON value on stdout, and nothing else")
    .option("--debug", "show stack traces and causes (or set SEGMENTSTREAM_DEBUG=1)");
}

export interface StateFlags extends GlobalFlags {
  readonly stateDir?: string;
}

export function addStateOptions(command: Command): Command {
  return command.option("--state-dir <path>", "local state (default: .segmentstream beside the file)", toPath);
}

export const placeOf = ({ target, param, stateDir }: StateFlags): PlaceOptions => ({ target, params: param, stateDir });

export interface WarehouseFlags extends StateFlags {
  readonly wait?: Duration;
}

export function addWarehouseOptions(command: Command): Command {
  command.option("--wait <duration>", "how long to wait for a busy warehouse (default: 30s)", toDuration);
  return addStateOptions(command);
}

export function accessOf(flags: WarehouseFlags, { terminal, signal }: Context): ReadOptions {
  const onWait = (holder: string) => terminal.say(`Waiting for ${holder}, which holds the warehouse.`);
  return { ...placeOf(flags), wait: flags.wait, onWait, signal };
}

export interface RunFlags extends WarehouseFlags {
  readonly select?: string[];
  readonly all?: boolean;
  readonly withUpstream?: boolean;
  readonly withDownstream?: boolean;
  readonly concurrency?: number;
  readonly from?: string;
  readonly to?: string;
  readonly day?: string[];
  readonly key?: string[];
  readonly latest?: number;
  readonly includeToday?: boolean;
  readonly stale?: boolean;
  readonly fullRefresh?: boolean;
  readonly yes?: boolean;
  readonly defer?: string;
}

/** `plan` and `run` take the same arguments, so that one shows what the other does. */
export function addRunOptions(command: Command): Command {
  command
    .argument("[job]", "a job that the pipeline defines")
    .option("-s, --select <assets>", "these assets, separated by commas", toNames)
    .option("--with-upstream", "and everything that they depend on")
    .option("--with-downstream", "and everything that depends on them")
    .option("--all", "every asset")
    .option("--from <day>", "the first day to build, as YYYY-MM-DD")
    .option("--to <day>", "the last day to build")
    .option("--day <days>", "these days, separated by commas", toNames)
    .option("--key <key>", "a partition of another key set; repeat it for more", (key, earlier: string[] = []) => [
      ...earlier,
      key,
    ])
    .option("--latest <days>", "the newest days that are over", toCount)
    .option("--include-today", "with --latest, count today among them")
    .option("--stale", "whatever is missing or stale; alone, of every asset")
    .option("--full-refresh", "build each table anew, and reset its source's state")
    .option("-y, --yes", "let a full refresh discard rows that it does not rebuild")
    .option("--defer <target>", "read the inputs that this run does not build from that target")
    .option("--concurrency <steps>", "the most steps at once (default: 4, or on Temporal 64)", toCount);
  return addWarehouseOptions(command);
}

export function runOptionsOf(job: string | undefined, flags: RunFlags, context: Context): RunOptions {
  const { select, all, withUpstream, withDownstream, concurrency, fullRefresh, yes, defer } = flags;
  const choices = [job, select, all].filter((choice) => choice !== undefined).length;
  if (choices > 1 || (choices === 0 && !flags.stale)) {
    throw wrongFlags(
      choices === 0 ? "Nothing is selected." : "A job, --select and --all exclude each other.",
      "Give one of JOB, --select a,b and --all. segmentstream describe lists the jobs and assets.",
    );
  }
  const partitions = partitionsOf(flags);
  return {
    ...accessOf(flags, context),
    select,
    withUpstream,
    withDownstream,
    partitions,
    fullRefresh,
    yes,
    defer,
    concurrency,
  };
}

function partitionsOf({ from, to, day, key, latest, includeToday, stale }: RunFlags): Partitions | undefined {
  const remedy = "Give one of --from with --to, --day, --key, --latest and --stale.";
  const ways = [from ?? to, day ?? key, latest, stale].filter((way) => way !== undefined);
  if (ways.length > 1) throw wrongFlags("The partitions are selected in more than one way.", remedy);
  if ((from === undefined) !== (to === undefined)) throw wrongFlags("A range needs both --from and --to.", remedy);
  if (includeToday && latest === undefined)
    throw wrongFlags("--include-today needs --latest.", "For today alone, give --latest 1 --include-today.");
  if (from !== undefined && to !== undefined) return { from, to };
  if (day ?? key) return { keys: [...(day ?? []), ...(key ?? [])] };
  return latest !== undefined ? { latest, includeToday } : stale ? "stale" : undefined;
}

const wrongFlags = (message: string, remedy: string) => new UsageError({ code: "invalid_usage", message, remedy });

/** Calls `plan`, `run` or `submit` with names that no compiler has seen. The pipeline checks them. */
export function callWith<Method extends "plan" | "run" | "submit">(
  pipeline: Pipeline,
  method: Method,
  job: string | undefined,
  options: RunOptions & PlanOptions,
): ReturnType<Pipeline[Method]> {
  return Reflect.apply(pipeline[method], pipeline, job === undefined ? [options] : [job, options]);
}

/** Resolved while parsing, since loading the pipeline changes the working directory. */
export function toPath(text: string): string {
  if (text === "") throw new InvalidArgumentError("Give a path.");
  return resolve(text);
}

export function toNames(text: string, earlier: string[] = []): string[] {
  const names = text.split(",").flatMap((name) => name.trim() || []);
  if (names.length === 0) throw new InvalidArgumentError("Name at least one.");
  return [...earlier, ...names];
}

function toParams(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError("Write it as name=value.");
  return { ...earlier, [name]: value };
}

export function toCount(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number, 1 or more.");
}

export function toPort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError("Give a port from 0 to 65535.");
}

export function toBytes(text: string): number {
  const [, amount, unit = ""] = /^([1-9]\d{0,11})(?:([KMG])iB)?$/i.exec(text) ?? [];
  if (amount) return Number(amount) * 1024 ** ["", "K", "M", "G"].indexOf(unit.toUpperCase());
  throw new InvalidArgumentError("Give a number of bytes, or one such as 512KiB, 10MiB or 1GiB.");
}

export function toDuration(text: string): string {
  try {
    toMilliseconds(text as Duration);
    return text;
  } catch (error) {
    throw new InvalidArgumentError((error as PipelineError).remedy);
  }
}
