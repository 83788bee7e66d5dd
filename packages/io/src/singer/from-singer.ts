import type { Reader } from "@segmentstream/core";
import { argumentProblems, checkRules, invalidOption, throwFirst } from "../options/rules.js";
import { COMMAND, type Command } from "../programs/options.js";
import { describeSinger, type FromSingerOptions, TAP_RULES } from "./options.js";
import { tapFingerprint } from "./tap/fingerprint.js";

/**
 * Runs a Singer tap and loads one of its streams. With `incremental()`, the tap's state is committed with the rows
 * that came before it, and given back to the next run.
 *
 * @example
 * s.schema({ id: t.int64().notNull(), title: t.string() })
 *   .mergeOn("id")
 *   .incremental()
 *   .load(fromSinger("tap-github", { stream: "issues", discover: true, config: { auth_token: secret("token") } }));
 */
export function fromSinger(tap: Command, options: FromSingerOptions = {}): Reader {
  const { settings, problems } = checkRules("fromSinger()", options, TAP_RULES);
  const wrongTap = argumentProblems("fromSinger()", "tap", tap, COMMAND);
  problems.unshift(...wrongTap);
  if (settings.discover && settings.catalog !== undefined)
    problems.push(invalidOption("discover", "fromSinger() has both a catalog and discover.", "Drop one of them."));
  return {
    describe: () => describeSinger(wrongTap.length > 0 ? "" : tap, settings),
    fingerprint: () => tapFingerprint(wrongTap.length > 0 ? "" : tap, settings),
    problems: () => problems,
    async *open(context) {
      throwFirst(problems);
      yield* (await import("./tap/run-tap.js")).runTap(tap, settings, context);
    },
  };
}
