import { existsSync, readdirSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import type { DestinationContext, RunOutput } from "@segmentstream/core";
import { PipelineError, preview } from "@segmentstream/errors";
import { unitOf } from "@segmentstream/partitions/internal";
import { bucketProblems } from "../files/check-options.js";
import { placeholdersIn } from "../files/placeholders.js";
import { invalidOption, isName, throwFirst } from "../options/rules.js";
import { checkOptions } from "./check-options.js";
import { type Layout, layoutOf, SLOT } from "./layout.js";
import type { Settings } from "./options.js";

export interface ToFolderOptions {
  /** Writes JSON Lines for every destination. Default: files keep their format, and other destinations give JSON Lines. */
  readonly format?: "jsonl";
}

/**
 * Takes a run's exports and dead letters in place of their destinations, in a folder for each asset. They are not recorded as
 * delivered.
 *
 * @example
 * await shop.run({ output: toFolder("look") });
 */
export function toFolder(folder: string, { format }: ToFolderOptions = {}): RunOutput {
  const missing = invalidOption(
    "path",
    `The output folder cannot be ${preview(folder)}.`,
    'Give a path such as "look".',
  );
  throwFirst(isName(folder) ? bucketProblems(folder, "toFolder", "toS3") : [missing]);
  const location = resolve(folder);
  return {
    location,
    standIn: (real, name, routes = [name]) => ({
      describe: () => real.describe(),
      place: join(folder, name),
      async open(context) {
        const root = join(location, name);
        requireApart(real, root);
        const { path, settings } = (format ? undefined : filesOf(real)) ?? jsonLinesLike(real, context);
        const layout = layoutOf(path, context);
        const { FileDelivery } = await import("./file-delivery.js");
        const moved: Layout = { ...layout, root };
        const shown = join(folder, name, ...layout.segments).replaceAll(SLOT, "*");
        return new FileDelivery(
          shown,
          settings,
          context,
          moved,
          name === routes[0] ? formerRoots(location, routes) : [],
        );
      },
    }),
  };
}

type Real = Parameters<RunOutput["standIn"]>[0];
type Files = { readonly path: string; readonly settings: Settings };

/** Undefined unless the destination is `toFiles` or `toS3`, which describe themselves by their settings. */
function filesOf(real: Real): Files | undefined {
  const { kind, path, ...settings } = Object(real.describe());
  return ["files", "s3"].includes(kind) && isName(path) && "escapeFormulas" in settings
    ? { path, settings }
    : undefined;
}

/** Cut into files by the partitions, and by the columns that the real destination's path names. */
function jsonLinesLike(real: Real, { schema, partitioning }: DestinationContext): Files {
  const columns = placeholdersIn(String(Object(real.describe()).path)).filter((name) => Object.hasOwn(schema, name));
  const cuts = new Set([...(partitioning ? [unitOf(partitioning)] : []), ...columns]);
  const path = join(...[...cuts].map((name) => `{${name}}`), "rows.jsonl");
  return { path, settings: checkOptions(path, {}, "toFolder").settings };
}

/** The folders in which an earlier look may have put an asset's files, when it had other routes. */
function formerRoots(location: string, routes: readonly string[]): string[] {
  const asset = join(location, String(routes[0]?.split("/")[0]));
  const names = existsSync(asset) ? readdirSync(asset).filter((name) => /^route-\d+$/.test(name)) : [];
  const present = routes.map((name) => join(location, name));
  return [asset, ...names.map((name) => join(asset, name))].filter((root) => !present.includes(root));
}

function requireApart({ place }: Real, root: string): void {
  if (place === undefined || !resolve(place).startsWith(root + sep)) return;
  throw new PipelineError({
    code: "file_taken",
    subject: { file: place },
    message: `The output would go to ${root}, which has the real destination, ${place}.`,
    remedy: "Give --output another folder.",
  });
}
