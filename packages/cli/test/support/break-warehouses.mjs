// Given to Node by --import, it puts a wrapper around each warehouse, which breaks the promise that BREAK names.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export async function resolve(specifier, context, next) {
  const kind = /^@segmentstream\/warehouse\/(duckdb|postgres)$/.exec(specifier)?.[1];
  const found = await next(specifier, context);
  if (!kind) return found;
  const source = `import { ${kind} as real } from ${JSON.stringify(found.url)};
    import { broken } from ${JSON.stringify(new URL("broken-warehouse.mjs", import.meta.url))};
    export const ${kind} = (...args) => broken(real(...args));`;
  return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
}
