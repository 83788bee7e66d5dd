import type { Destination } from "@segmentstream/core";
import { stdoutKeeper } from "@segmentstream/runtime/internal";
import { isRecord } from "@segmentstream/schema/internal";
import { argumentProblems, checkRules, throwFirst } from "../options/rules.js";
import { COMMAND, type Command } from "../programs/options.js";
import { describeSinger, TARGET_RULES, type ToSingerOptions } from "./options.js";

/**
 * Writes the rows to stdout as Singer messages.
 *
 * @example
 * e.from("orders").primaryKey("id").write(toSinger({ stream: "orders" }));
 */
export function toSinger(options?: Pick<ToSingerOptions, "stream">): Destination;
/**
 * Runs a Singer target, and sends it the rows.
 *
 * @example
 * e.from("orders").primaryKey("id").write(toSinger("target-mysql", { config: { password: secret("password") } }));
 */
export function toSinger(target: Command, options?: ToSingerOptions): Destination;
export function toSinger(first?: Command | ToSingerOptions, second?: ToSingerOptions): Destination {
  return second === undefined && (first === undefined || isRecord(first))
    ? toStdout((first ?? {}) as ToSingerOptions)
    : toTarget(first as Command, second ?? {});
}

function toStdout(options: Pick<ToSingerOptions, "stream">): Destination {
  const { settings, problems } = checkRules("toSinger() with no target", options, { stream: TARGET_RULES.stream });
  // Now, since a run that leaves this export out is piped to the same reader.
  stdoutKeeper()?.reserve();
  return {
    describe: () => ({ kind: "singer", program: null, stream: settings.stream ?? null }),
    problems: () => problems,
    async open(context) {
      throwFirst(problems);
      return (await import("./target/deliver-to-stdout.js")).deliverToStdout(settings.stream, context);
    },
  };
}

function toTarget(target: Command, options: ToSingerOptions): Destination {
  const { settings, problems } = checkRules("toSinger()", options, TARGET_RULES);
  const wrongTarget = argumentProblems("toSinger()", "target", target, COMMAND);
  problems.unshift(...wrongTarget);
  return {
    describe: () => describeSinger(wrongTarget.length > 0 ? "" : target, settings),
    problems: () => problems,
    async open(context) {
      throwFirst(problems);
      return (await import("./target/deliver-to-target.js")).deliverToTarget(target, settings, context);
    },
  };
}
