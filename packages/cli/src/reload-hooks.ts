// Node runs these on a thread of their own. `load/own-modules.ts` says why.
import type { InitializeHook, ResolveHook } from "node:module";
import { fileURLToPath } from "node:url";
import { isOwnFile, type ReloadData } from "./load/own-file.js";

let shared: ReloadData;

const isOwn = (url: string): boolean => url.startsWith("file:") && isOwnFile(fileURLToPath(url));

export const initialize: InitializeHook<ReloadData> = (data) => {
  shared = data;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  const resolved = await next(specifier, context);
  if (!isOwn(resolved.url)) return resolved;
  shared.imported.postMessage(fileURLToPath(resolved.url));
  const { parentURL = "" } = context;
  // What old code imports late belongs to its own version.
  const version = Number(
    isOwn(parentURL) ? new URL(parentURL).searchParams.get("reload") : Atomics.load(shared.version, 0),
  );
  const url = new URL(resolved.url);
  if (version > 0) url.searchParams.set("reload", String(version));
  return { ...resolved, url: url.href };
};
