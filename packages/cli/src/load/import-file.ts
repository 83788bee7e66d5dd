import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { keepCommandLoader } from "@segmentstream/runtime/internal";
import type * as Jiti from "jiti";

/** Imports a module, TypeScript as it is. */
export function importFile(file: string): Promise<Record<string, unknown>> {
  // jiti is CommonJS, which an import would first scan for exports.
  const require = createRequire(import.meta.url);
  const { createJiti } = require("jiti") as typeof Jiti;
  keepCommandLoader(`jiti ${require("jiti/package.json").version}`);
  return createJiti(file, { fsCache: cacheFolder(file), nativeModules: ["@segmentstream"] }).import(file);
}

/**
 * With its transforms cached, jiti never loads Babel. Left to itself it would keep them in the shared temporary folder
 * whenever `node_modules` is not right beside the file, and run whatever another user had put there.
 */
function cacheFolder(file: string): string | false {
  const installed = createRequire(file).resolve.paths("@segmentstream/core") ?? [];
  const nearest = installed.find((folder) => existsSync(join(folder, "@segmentstream")));
  return nearest === undefined ? false : join(nearest, ".cache", "jiti");
}
