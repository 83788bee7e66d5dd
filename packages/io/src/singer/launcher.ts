import type { ReaderContext } from "@segmentstream/core";
import { PipelineError } from "@segmentstream/errors";
import { toJsonText } from "@segmentstream/schema";
import { invalidOption } from "../options/rules.js";
import { type Command, nameOf, wordsOf } from "../programs/options.js";
import { Program } from "../programs/program.js";
import { Secrets } from "../programs/secrets.js";
import type { WorkFolder } from "../programs/work-folder.js";
import { isConfig, keyOf, type SingerOptions } from "./options.js";

/** Starts a tap or a target with its config. */
export interface Launcher {
  readonly secrets: Secrets;
  start(...args: string[]): Promise<Program>;
}

export function launcherOf<Context>(
  command: Command,
  options: SingerOptions<Context>,
  step: Context,
  folder: WorkFolder,
  { stateDir, log, signal }: Pick<ReaderContext, "stateDir" | "log" | "signal">,
): Launcher {
  const secrets = new Secrets(keyOf(command, options), stateDir);
  const config = typeof options.config === "function" ? requireConfig(options.config(step)) : options.config;
  const file = typeof config === "object" ? folder.write("config.json", toJsonText(secrets.reveal(config))) : config;
  const launch = {
    name: options.key ?? nameOf(command),
    env: secrets.environment(options.env),
    redactor: secrets.redactor,
    log,
    signal,
    missing: { code: "missing_program", remedy: "Install it, or give its path." },
  };
  const words = [...wordsOf(command), ...(file === undefined ? [] : ["--config", file])];
  // A target is started only to commit, when other destinations may have done so.
  Program.require(words, launch);
  return { secrets, start: (...args) => Program.start([...words, ...args], launch) };
}

function requireConfig<Config>(config: Config): Config {
  if (isConfig(config)) return config;
  const remedy = "Return an object of JSON values and secrets. Write a Date as text.";
  throw new PipelineError(invalidOption("config", "The config function gave something that is not a config.", remedy));
}
