import { parseArgs } from "node:util";

/** Adds the target to the commands that a text advises. Each target has its own secrets. */
export const withTarget = (target: unknown, text: string): string =>
  typeof target === "string"
    ? text.replace(/segmentstream (connections|events) [\w -]+$/gm, (command) => `${command} --target ${target}`)
    : text;

/** The target among arguments that may not have been parsed. */
export const targetIn = (args: readonly string[]): unknown =>
  parseArgs({ args: [...args], options: { target: { type: "string", short: "t" } }, strict: false }).values.target;
