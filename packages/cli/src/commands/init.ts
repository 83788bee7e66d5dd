import { resolve } from "node:path";
import type { Command } from "commander";
import { invalidUsage } from "../errors.js";
import type { Context, Outcome } from "../outcome.js";
import { shownPath } from "../output/place.js";
import type { Act } from "../program.js";

const NEXT = ["  npm install", "  npm start"];

export function defineInit(program: Command, act: Act): void {
  const command = program.command("init").description("write a starter project, with the docs");
  act(command.argument("<dir>", "a folder, which is made if need be"), init);
}

async function init(_flags: unknown, _context: Context, dir: string): Promise<Outcome> {
  if (dir === "") throw invalidUsage("The folder's name is empty.", "Give a path.");
  // No other command pays for loading these.
  const { starterFiles } = await import("../init/starter-files.js");
  const { writeNewFiles } = await import("../init/write-new-files.js");

  const directory = resolve(dir);
  const files = await starterFiles();
  writeNewFiles(directory, files);
  const shown = shownPath(directory);
  return {
    json: { directory, files: [...files.keys()].sort() },
    text: () => [`Wrote the starter to ${shown ? `${shown}. Next, in that folder:` : "this folder. Next:"}`, ...NEXT],
  };
}
