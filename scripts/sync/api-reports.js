// The public API of each built package as text, so that a change to it shows in review.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { CompilerState, Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { run, ScriptError } from "../shell.js";
import { entryPoints, readPackages } from "../workspace.js";

export async function apiReports(root = ".") {
  const packages = readPackages(root);
  const reports = new Map(packages.flatMap(existingReports));
  for (const [path, text] of typeReports(packages)) reports.set(path, text);
  for (const { path, manifest } of packages)
    for (const [name, file] of Object.entries(manifest.bin ?? {}))
      reports.set(join(path, "api", `${name}.md`), `${await helpOf(name, join(path, file), [])}\n`);
  return [...reports];
}

/** A report goes unless something writes it anew. */
function existingReports({ path }) {
  const folder = join(path, "api");
  return existsSync(folder) ? readdirSync(folder).map((name) => [join(folder, name), undefined]) : [];
}

function typeReports(packages) {
  const scratch = mkdtempSync(join(tmpdir(), "api-reports-"));
  try {
    const entries = packages.flatMap((found) =>
      entryPoints(found)
        .filter(({ subpath }) => !subpath.startsWith("./internal"))
        .map((entry) => ({ ...entry, path: found.path, types: resolve(found.path, entry.types ?? "") })),
    );
    const configs = entries.map((entry) => configOf(entry, scratch));
    // One compilation serves all: loading the standard declarations is most of the cost.
    const compilerState = CompilerState.create(configs[0], {
      additionalEntryPoints: entries.map(({ types }) => types),
    });
    return entries.map(({ path, subpath, specifier }, index) => {
      const messageCallback = (message) => {
        message.handled = message.logLevel !== "error";
      };
      const { errorCount } = Extractor.invoke(configs[index], { compilerState, localBuild: true, messageCallback });
      if (errorCount > 0) throw new ScriptError(`The declarations of ${specifier} have errors.`);
      const name = subpath === "." ? "index" : subpath.slice(2).replaceAll("/", "-");
      return [join(path, "api", `${name}.md`), tidied(specifier, readFileSync(join(scratch, "report.api.md"), "utf8"))];
    });
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

function configOf({ path, specifier, types }, scratch) {
  if (!types.endsWith(".d.ts") || !existsSync(types))
    throw new ScriptError(`${specifier} has no built types. Check its exports, and run npm run build.`);
  const compilerOptions = { target: "ES2023", module: "NodeNext", strict: true, skipLibCheck: true };
  return ExtractorConfig.prepare({
    packageJsonFullPath: resolve(path, "package.json"),
    configObject: {
      projectFolder: resolve(path),
      mainEntryPointFilePath: types,
      newlineKind: "lf",
      compiler: { overrideTsconfig: { compilerOptions, files: [types] } },
      apiReport: {
        enabled: true,
        reportFileName: "report",
        reportFolder: scratch,
        reportTempFolder: join(scratch, "draft"),
        // A type that is not exported still breaks users when it changes.
        includeForgottenExports: true,
      },
    },
  });
}

/** Without the notes on comments and release tags, which are no part of the API. */
function tidied(specifier, report) {
  const code = report
    .slice(report.indexOf("```ts"))
    .replace(/\n{3,}/g, "\n\n")
    .replace(/^ *\/\/ (@public|\((undocumented|No @)).*\n/gm, "");
  return `# ${specifier}\n\nWritten by \`npm run sync\`.\n\n${code.trimEnd()}\n`;
}

/** A command's API is its subcommands and their options. */
async function helpOf(name, file, words) {
  const help = await run(process.execPath, [file, ...words, "--help"]);
  const listed = /^Commands:\n((?: .*\n)+)/m.exec(help)?.[1].match(/(?<=^ {2})[\w-]+/gm) ?? [];
  const below = listed.filter((word) => word !== "help").map((word) => helpOf(name, file, [...words, word]));
  const own = help.replace(/\nGlobal Options:\n( .*\n)+/, "");
  const heading = words.length > 0 ? `## ${name} ${words.join(" ")}` : `# ${name}\n\nWritten by \`npm run sync\`.`;
  return [`${heading}\n\n\`\`\`text\n${own}\`\`\``, ...(await Promise.all(below))].join("\n\n");
}
