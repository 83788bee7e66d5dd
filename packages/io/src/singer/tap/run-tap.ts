import { isDeepStrictEqual } from "node:util";
import type { Piece, ReaderContext } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { toMilliseconds } from "@segmentstream/runtime";
import { toJsonText } from "@segmentstream/schema";
import { memberText } from "@segmentstream/schema/internal";
import type { Command } from "../../programs/options.js";
import type { Program } from "../../programs/program.js";
import { WorkFolder } from "../../programs/work-folder.js";
import { launcherOf } from "../launcher.js";
import type { FromSingerOptions } from "../options.js";
import { discoverCatalog } from "./discover-catalog.js";
import { type Message, Messages } from "./messages.js";
import { readLines } from "./read-lines.js";
import { StateBatches } from "./state-batches.js";
import { storedState, type TapState, tapStateOf } from "./tap-state.js";
import { Versions } from "./versions.js";

export async function* runTap(
  command: Command,
  options: FromSingerOptions,
  context: ReaderContext,
): AsyncGenerator<Piece> {
  const earlier = context.state === undefined ? undefined : tapStateOf(context.state, options.stream);
  if (yield* runOnce(command, options, context, { earlier })) return;
  context.log.warn(
    "Running the tap again with no state, because it activated a version whose rows were committed among those of another.",
  );
  yield* runOnce(command, options, context, { replacesAll: true });
}

/** Returns false if it stopped because the whole stream is needed. With `replacesAll` it gives that, in one commit. */
async function* runOnce(
  command: Command,
  options: FromSingerOptions,
  context: ReaderContext,
  { earlier, replacesAll = false }: { earlier?: TapState | undefined; replacesAll?: boolean },
): AsyncGenerator<Piece, boolean> {
  const { params, partition, each, cursor, log } = context;
  const { stream, catalogFlag = "--catalog", commitEvery = "30s" } = options;
  const folder = new WorkFolder();
  let tap: Program | undefined;
  try {
    const launcher = launcherOf(command, options, { params, partition, each, cursor }, folder, context);
    const { secrets } = launcher;
    const args: string[] = [];
    if (earlier) args.push("--state", folder.write("state.json", secrets.restore(earlier.text)));
    const { catalog, names } = options.discover
      ? await discoverCatalog(launcher, options, context)
      : { catalog: options.catalog, names: [] };
    if (catalog !== undefined)
      args.push(catalogFlag, typeof catalog === "string" ? catalog : folder.write("catalog.json", toJsonText(catalog)));

    tap = await launcher.start(...args);
    tap.stdin.end();
    const versions = new Versions(earlier?.versions);
    const messages = new Messages(
      stream === undefined ? names : [stream, ...names],
      versions,
      secrets.redactor,
      context,
    );
    const batches = new StateBatches(
      batchesOf(tap, messages, versions, earlier !== undefined),
      toMilliseconds(commitEvery),
      () => !replacesAll && !versions.isChanging,
      context,
    );
    let stored = earlier;
    while (!batches.done) {
      const explain = async (error: unknown) => renumbered(error, batches.rowsBefore);
      const locate = (row: number) => batches.locate(row);
      yield { data: { rows: batches.next() }, allDays: partition !== undefined, replacesAll, explain, locate };
      if (versions.areMixed) return false;
      if (replacesAll && !versions.hasActive) throw unfinishedVersion();

      // A piece of its own, since only the end of the rows tells whether there is a state, and what they replace.
      const { stateLine } = batches;
      const text = stateLine === undefined ? stored?.text : secrets.conceal(memberText(stateLine, "value") as string);
      const state = text === undefined ? undefined : { text, versions: versions.held };
      const isNew = stateLine !== undefined || !isDeepStrictEqual(state, stored);
      yield {
        data: { rows: [] },
        // Under a cursor, the tap is asked for only some of the stream.
        replacesCommitted: versions.replacesCommitted && !cursor,
        ...(state && isNew && { checkpoint: () => storedState(state, messages.stream) }),
      };
      versions.committed();
      stored = state;
    }
    if (batches.failure) throw batches.failure.error;
    if (context.incremental && !stored)
      log.warn("The tap sent no STATE, so the next run will be sent the same records again.");
    return true;
  } finally {
    await tap?.stop();
    folder.remove();
  }
}

async function* batchesOf(
  tap: Program,
  messages: Messages,
  versions: Versions,
  resumed: boolean,
): AsyncGenerator<Iterable<Message>> {
  async function succeeded(): Promise<void> {
    if ((await tap.ended()) !== 0) throw tap.failure("tap_failed", "Correct the cause and run it again.");
  }
  // One at a time, so that a bad line does not take the messages before it along.
  function* read(lines: readonly (string | Buffer)[]): Generator<Message> {
    for (const line of lines) {
      const message = messages.read(line);
      if (versions.areMixed) return;
      if (message) yield message;
    }
  }
  for await (const lines of readLines(tap.stdout, succeeded)) {
    yield read(lines);
    if (versions.areMixed) return;
  }
  messages.finish(resumed);
}

const unfinishedVersion = (): PipelineError =>
  new PipelineError({
    code: "outdated_rows",
    message:
      "The source has rows of a version that the tap has replaced. Run with no state, the tap activated no version, so it may not have sent the whole stream.",
    remedy: "Load it anew with --full-refresh --yes.",
  });

/** The warehouse counts the rows of one commit. */
function renumbered(error: unknown, rowsBefore: number): Error | undefined {
  if (!PipelineError.is(error) || error.subject.row === undefined) return undefined;
  const row = error.subject.row + rowsBefore;
  const message = error.message.replace(/^Row \d+/, `Record ${row} of the stream`);
  return new PipelineError({ ...error.toJSON(), subject: { ...error.subject, row }, message });
}
