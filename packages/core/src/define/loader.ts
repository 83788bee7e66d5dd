// Loaders and bundlers rewrite a function, so its text can only be compared with one that the same tool made.
import { commandLoader } from "@segmentstream/runtime/internal";

/** The packages that transform a module as they load it. */
const TOOLS = /\b(tsx|ts-node|jiti|vite-node|vitest|jest|swc-node|esbuild-register|esno|babel)\b/;

/** Names what loaded the file that calls its own caller, from the stack and the process's flags. It reads no file. */
export function callersLoader(): string {
  const frames = (new Error().stack ?? "").split("\n").slice(3);
  const [, file = "", extension = ""] = /([^/\\]*?(\.\w+))(?:\?[^:]*)?:\d+:\d+\)?$/.exec(frames[0] ?? "") ?? [];
  // Node runs such a file as it is, whoever imports it. Its name tells a bundle from the compiler's output.
  if (/^\.[cm]?js$/.test(extension) && /file:\/\//.test(frames[0] ?? "") && !process.env.VITEST) return file;
  const packages = frames.flatMap((frame) => /node_modules[/\\]@?([^/\\]+)/.exec(frame)?.[1] ?? []);
  const hints = [...process.execArgv, process.env.NODE_OPTIONS, process.env.VITEST && "vitest", ...packages];
  const tool = commandLoader() ?? TOOLS.exec(hints.join(" "))?.[1] ?? ("Bun" in globalThis ? "bun" : "node");
  return `${tool} ${/js$/.test(extension) ? file : extension}`;
}
