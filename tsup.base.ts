import type { Options } from "tsup";
import { notices } from "./scripts/building/notices.js";

/**
 * The build of one package. Imports dominate a short run, so the libraries in `bundle` are tree-shaken into the
 * output instead of being loaded file by file. Their licences go to `dist/THIRD-PARTY-NOTICES.txt`.
 */
export function packageBuild(entry: string[], bundle: string[] = []): Options {
  return {
    entry: entry.map((name) => `src/${name}.ts`),
    format: "esm",
    target: "node20",
    splitting: true,
    dts: true,
    clean: true,
    removeNodeProtocol: false,
    noExternal: bundle,
    esbuildPlugins: [notices],
    // Less to parse at each start. Names stay, and lines stay short, for the sake of stack traces.
    minifyWhitespace: true,
    esbuildOptions: (options) => void Object.assign(options, { lineLimit: 120 }),
  };
}

/** For a bundled library that is CommonJS, and requires what is not bundled. */
export const requireBanner: Options["banner"] = {
  js: 'import { createRequire as requireAt } from "node:module"; const require = requireAt(import.meta.url);',
};
