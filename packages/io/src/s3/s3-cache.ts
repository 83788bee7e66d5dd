import type { CacheKey, TaskCache } from "@segmentstream/core";
import { invalidOption, throwFirst } from "../options/rules.js";
import { addressProblems } from "./address.js";
import type { CacheEntry } from "./cache-entry.js";
import { checkAccess } from "./check-options.js";
import type { S3Options } from "./options.js";

/**
 * Keeps each of a task's results in an object below `address`, so that machines can share them. It keeps what
 * `folderCache` does, and nothing expires. It needs the package `@aws-sdk/client-s3`.
 *
 * @example
 * task.cache(s3Cache("s3://models/cache")).run(train)
 */
export function s3Cache(address: string, options: S3Options = {}): TaskCache {
  const { access, problems: accessProblems } = checkAccess("s3Cache()", options);
  const problems = [...addressProblems(address, "s3Cache"), ...accessProblems];
  if (/\{\w+\}/.test(String(address))) {
    const remedy = "Drop it: the parameters and the partition are part of each result's key.";
    problems.push(invalidOption("path", "The address of s3Cache() cannot have a placeholder.", remedy));
  }

  async function withEntry<Result>(
    { asset, digest }: CacheKey,
    { stateDir, signal }: { stateDir: string; signal: AbortSignal },
    use: (entry: CacheEntry) => Promise<Result>,
  ): Promise<Result> {
    throwFirst(problems);
    const [{ connect }, { CacheEntry }] = await Promise.all([
      import("./client/connect.js"),
      import("./cache-entry.js"),
    ]);
    const client = await connect(access, stateDir);
    const entry = new CacheEntry(client, `${address.replace(/\/+$/, "")}/${asset}/${digest}`, signal);
    return use(entry).finally(() => client.close());
  }

  return {
    problems: () => problems,
    resolve: (key, context) => withEntry(key, context, (entry) => entry.find()),
    load: (key, commit, context) => withEntry(key, context, (entry) => entry.load(commit)),
    commit: (key, result, context) => withEntry(key, context, (entry) => entry.store(result, context.commitId)),
  };
}
