import type { Options } from "tsup";
import { notices } from "../../scripts/building/notices.js";
import { packageBuild } from "../../tsup.base.js";

const server: Options = { ...packageBuild(["index"], ["valibot"]), clean: ["!page/**"] };

const page: Options = {
  entry: ["src/page/main.tsx"],
  outDir: "dist/page",
  publicDir: "src/page/public",
  tsconfig: "src/page/tsconfig.json",
  platform: "browser",
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  minify: true,
  clean: true,
  noExternal: [/./],
  esbuildOptions(options) {
    // Siblings come from their builds, not from the paths that the compiler follows.
    options.tsconfig = undefined;
    options.tsconfigRaw = { compilerOptions: { jsx: "react-jsx", jsxImportSource: "preact" } };
  },
  esbuildPlugins: [notices],
};

export default [server, page];
