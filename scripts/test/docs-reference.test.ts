// The manual's two reference pages name exactly what the source has.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Context } from "../../packages/cli/src/outcome.js";
import { dispatch } from "../../packages/cli/src/program.js";
import { readPackages } from "../workspace.js";
import { errorCodesIn, sourcesIn } from "./support/error-codes.js";
import { firstColumnOf, ROOT, readPage } from "./support/manual.js";

const differences = (source: string[], page: string[]) => ({
  undocumented: [...new Set(source)].filter((name) => !page.includes(name)),
  notInTheSource: [...new Set(page)].filter((name) => !source.includes(name)),
});
const NONE = { undocumented: [], notInTheSource: [] };

describe("docs/errors.md", () => {
  const documented = firstColumnOf(readPage("docs/errors.md"), "Code");

  // The codes that the source puts together from a template.
  const COMPOSED: Record<string, string[]> = {
    "unknown_*": ["asset", "job", "schedule", "target", "parameter"],
    "*_failed": ["source", "model", "task", "export"],
  };

  test("has every code of the source, and no other", () => {
    const codes = readPackages(ROOT)
      .flatMap(({ path }) => errorCodesIn(sourcesIn(join(path, "src"))))
      .flatMap((code) => COMPOSED[code]?.map((word) => code.replace("*", word)) ?? code);
    expect(differences(codes, documented)).toEqual(NONE);
  });

  test("has each in one row", () => {
    expect(documented.filter((code, index) => documented.indexOf(code) < index)).toEqual([]);
  });
});

describe("docs/command.md", async () => {
  async function helpBelow(words: string[]): Promise<{ command: string; isGroup: boolean; flags: string[] }[]> {
    const { help } = (await dispatch([...words, "--help"], {} as Context)).json as { help: string };
    const listed = /^Commands:\n(.*?)(?:\n\n|$(?!.))/ms.exec(help)?.[1] ?? "";
    const below = (listed.match(/(?<=^ {2})[a-z-]+/gm) ?? []).filter((word) => word !== "help");
    const flags = help.match(/(?<=^ {2}(?:-\w, )?)--?[\w-]+/gm) ?? [];
    return [
      { command: words.join(" "), isGroup: below.length > 0, flags },
      ...(await Promise.all(below.map((word) => helpBelow([...words, word])))).flat(),
    ];
  }

  const helps = await helpBelow([]);
  const page = readPage("docs/command.md");

  test("has every command, and no other", () => {
    const commands = helps.filter(({ isGroup }) => !isGroup).map(({ command }) => command);
    const documented = firstColumnOf(page, "Command").flatMap((usage) => usage.match(/^[a-z-]+(?: [a-z-]+)?/) ?? usage);
    expect(commands).toContain("events rotate-key");
    expect(differences(commands, documented)).toEqual(NONE);
  });

  test("has every flag, and no other", () => {
    const flags = helps.flatMap((help) => help.flags);
    const documented = firstColumnOf(page, "Flag").flatMap(
      (usage) => usage.match(/(?<![\w-])--?[a-zA-Z][\w-]*/g) ?? [],
    );
    expect(flags).toEqual(expect.arrayContaining(["-f", "--file", "--no-page"]));
    expect(differences(flags, documented)).toEqual(NONE);
  });
});
