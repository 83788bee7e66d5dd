import { createRequire } from "node:module";
import { basename, extname, relative, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { didYouMean, listNames, PipelineError, type Problem, preview } from "@segmentstream/errors";
import { readPinned } from "@segmentstream/runtime/internal";
import { isRecord } from "@segmentstream/schema/internal";
import { blankAsset } from "../define/builders/asset.js";
import { ModelDraft } from "../define/builders/model.js";
import { built } from "../define/combine.js";
import type { FolderDefinition, ModelDefinition } from "../define/definitions.js";
import { isName, matches } from "../plan/selectors.js";
import { readSql } from "../plan/sql-text.js";

/** From the working directory, and the same on every system. */
export const pathOf = (file: string | URL): string =>
  relative(".", file instanceof URL ? fileURLToPath(file) : file).replaceAll(sep, "/");

function filesOf(pattern: string | URL): string[] {
  // Loaded here, since most pipelines have no folder.
  const { globSync }: typeof import("tinyglobby") = createRequire(import.meta.url)("tinyglobby");
  const text = pattern instanceof URL ? pathOf(pattern) : pattern;
  const whole = /[*?{]|\.sql$/i.test(text) ? text : `${text || "."}/**/*.sql`;
  // Only what follows the first wildcard is a pattern, so that a folder may be called "models (old)".
  const [, folder = "", glob = ""] = /^([^*?{]*\/)?(.*)$/s.exec(whole) ?? [];
  const found = globSync(glob, {
    cwd: resolve(folder),
    absolute: true,
    expandDirectories: false,
    caseSensitiveMatch: false,
  });
  return found.map(pathOf).sort();
}

/** A model for each file, with every override that matches it. Their texts are read once, here. */
export function modelsOf(folder: FolderDefinition, problems: Problem[]): ModelDefinition[] {
  const { pattern, overrides, declaredIn } = folder;
  const refuse = (code: string, what: string, remedy: string): never[] => {
    problems.push({ code, subject: {}, message: `models(${preview(String(pattern))}) ${what}`, remedy });
    return [];
  };
  const isPattern = pattern instanceof URL ? pattern.protocol === "file:" : typeof pattern === "string" && pattern;
  if (!isPattern || !isRecord(overrides))
    return refuse(
      "invalid_option",
      "needs a glob, and then perhaps an object.",
      'Write it as models("models/**/*.sql", { orders: (m) => m.view() }).',
    );
  const files = readPinned(folder, () => filesOf(pattern).map((file) => ({ file, text: textOf(file) })));
  if (files.length === 0)
    return refuse(
      "file_not_found",
      `matches no file from ${resolve()}.`,
      'Correct the glob, or give it as new URL("models/**/*.sql", import.meta.url).',
    );

  const unused = new Set(Object.keys(overrides));
  const models = files.map(({ file, text }) => {
    const name = basename(file, extname(file)).normalize("NFC");
    let model: ModelDefinition = blankAsset("model", name, { tier: "silver", file, folder, declaredIn });
    // A model's own override comes last, so that it has the last word.
    for (const key of [...Object.keys(overrides).filter((each) => !isName(each)), name]) {
      if (!Object.hasOwn(overrides, key) || !matches(key, model)) continue;
      model = built(new ModelDraft(model), overrides[key]);
      unused.delete(key);
    }
    return new ModelDraft(model).sql(text).definition;
  });
  const names = models.map(({ name }) => name);
  for (const key of unused)
    refuse(
      "unknown_asset",
      `has an override for ${preview(key)}, which matches no file.${didYouMean(key, names)}`,
      `Its models are ${listNames(names)}.`,
    );
  return models;
}

/** A file that cannot be read stays a URL, so that validation reports it as it does any other. */
function textOf(file: string): string | URL {
  const url = pathToFileURL(file);
  try {
    return readSql(url);
  } catch (error) {
    if (PipelineError.is(error)) return url;
    throw error;
  }
}
