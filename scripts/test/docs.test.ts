import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const root = resolve(import.meta.dirname, "../..");
const pages = [
  join(root, "README.md"),
  ...readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" }).map((name) => join(root, "docs", name)),
  ...readdirSync(join(root, "packages")).map((name) => join(root, "packages", name, "README.md")),
].filter((path) => path.endsWith(".md"));

const textOf = (page: string) => readFileSync(page, "utf8");
const proseOf = (page: string) => textOf(page).replace(/^```[\s\S]*?^```/gm, "");

test("every link within the project leads to a file and a heading", () => {
  const anchorsOf = (page: string) =>
    [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, title = ""]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : `${relative(root, page)}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("every sample that has its imports compiles", { timeout: 300_000 }, () => {
  const samples = new Map<string, string>(
    pages.flatMap((page) =>
      [...textOf(page).matchAll(/^```ts\n([\s\S]*?)^```/gm)]
        .map(([, code = ""], index): [string, string] => [`${page}.${index + 1}.ts`, code])
        .filter(([, code]) => /^import /m.test(code) && !/from "\.\.?\//.test(code)),
    ),
  );
  const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => samples.get(path) ?? ts.sys.readFile(path);
  const lenient = {
    ...options,
    noUnusedLocals: false,
    noUnusedParameters: false,
    isolatedDeclarations: false,
    declaration: false,
  };
  const program = ts.createProgram([...samples.keys()], lenient, host);
  const errors = [...samples.keys()].flatMap((path) => {
    const file = program.getSourceFile(path);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
  });
  expect(samples.size).toBeGreaterThan(20);
  expect(ts.formatDiagnostics(errors, host)).toBe("");
});
