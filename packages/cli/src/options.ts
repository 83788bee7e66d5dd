import type { AccessOptions, Duration, PlaceOptions } from "@segmentstream/core";
import { waitingText } from "@segmentstream/errors/internal";
import { type Command, Option } from "commander";
import { invalidUsage } from "./errors.js";
import type { Context } from "./outcome.js";
import { toDuration, toParams, toPath } from "./parsers.js";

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
    .addOption(new Option("--log-format <format>", "of the lines on stderr (default: text)").choices(["text", "json"]))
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

export function accessOf(flags: WarehouseFlags, { terminal, signal }: Context): AccessOptions {
  const onWait = (holder: string) => terminal.say(waitingText(holder));
  return { ...placeOf(flags), wait: flags.wait, onWait, signal };
}

/** Refuses a flag that would do nothing without another. */
export function requireCompanion<Flags>(flags: Flags, companion: keyof Flags, dependents: (keyof Flags)[]): void {
  const lone = flags[companion] === undefined && dependents.find((name) => flags[name] !== undefined);
  if (!lone) return;
  const [given, lacking] = [lone, companion].map((name) => `--${String(name).replace(/[A-Z]/g, "-$&").toLowerCase()}`);
  throw invalidUsage(`${given} needs ${lacking}.`, `Add ${lacking}, or leave ${given} out.`);
}
