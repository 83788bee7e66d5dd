import { flushSpans, keepStdout } from "@segmentstream/runtime/internal";
import { exitCodeOf } from "./errors.js";
import { Lifetime } from "./lifetime.js";
import type { Outcome } from "./outcome.js";
import { targetIn, withTarget } from "./output/advice.js";
import { explain, isDebugSet, report, warningText } from "./output/report.js";
import { Terminal } from "./output/terminal.js";
import { jsonLines } from "./output/text.js";
import { dispatch } from "./program.js";

/** Runs one command and ends the process, whatever timers or sockets the pipeline's code has left open. */
export async function main(args: readonly string[]): Promise<never> {
  // Read by hand, since they also decide how to say that the other arguments cannot be parsed.
  const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  const json = flags.includes("--json");
  const terminal = new Terminal(
    json,
    flags.some((flag, at) => flag === "--log-format=json" || (flag === "--log-format" && flags[at + 1] === "json")),
  );
  keepStdout(terminal);

  function complain(errors: readonly unknown[]): void {
    const debug = flags.includes("--debug") || isDebugSet();
    for (const error of errors) terminal.say(withTarget(targetIn(flags), report(error, debug)));
  }

  const lifetime = new Lifetime((error) => {
    terminal.setStatus("");
    if (json) terminal.print(jsonLines({ error: explain(error) })).catch(() => {});
    complain([error]);
  });

  function outliveUncaught(): void {
    lifetime.onUncaught = (error) => terminal.say(warningText(error));
  }

  const outcome = await lifetime
    .watch(dispatch(args, { terminal, signal: lifetime.signal, outliveUncaught }))
    .catch(failure);
  let { errors = [], exitCode = 0 } = outcome;
  terminal.setStatus("");
  try {
    await terminal.print(json ? jsonLines(outcome.json) : await outcome.text());
  } catch (error) {
    [errors, exitCode] = [[...errors, error], exitCode || 1];
  }
  complain(errors);
  await flushSpans();
  await terminal.flush();
  process.exit(exitCode);
}

function failure(error: unknown): Outcome {
  return { json: { error: explain(error) }, text: () => [], errors: [error], exitCode: exitCodeOf(error) };
}
