import { parseArgs } from "node:util";

/** Adds the target to the commands that a text advises. Each target has its own secrets. */
export const withTarget = (target: unknown, text: string): string =>
  typeof target === "string"
    ? text.replace(/segmentstream (connections|events) [\w -]+$/gm, (command) => `${command} --target ${target}`)
    : text;

/** The same, for arguments that may not have been parsed. */
export const onTargetOf = (args: readonly string[], text: string): string =>
  withTarget(
    parseArgs({ args: [...args], options: { target: { type: "string", short: "t" } }, strict: false }).values.target,
    text,
  );
