// What a flag's text means. Commander calls these, and puts the flag's name before what they throw.
import { resolve } from "node:path";
import type { PipelineError } from "@segmentstream/errors";
import { type Duration, toMilliseconds } from "@segmentstream/runtime";
import { InvalidArgumentError } from "commander";

/** Resolved while parsing, since loading the pipeline changes the working directory. */
export function toPath(text: string): string {
  if (text === "") throw new InvalidArgumentError("Give a path.");
  return resolve(text);
}

/** For a flag that may be repeated, and whose values may hold commas. */
export const toList = (text: string, earlier: string[] = []): string[] => [...earlier, text];

export function toNames(text: string, earlier: string[] = []): string[] {
  const names = text.split(",").flatMap((name) => name.trim() || []);
  if (names.length === 0) throw new InvalidArgumentError("Name at least one.");
  return [...earlier, ...names];
}

export function toParams(text: string, earlier: Record<string, string> = {}): Record<string, string> {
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
