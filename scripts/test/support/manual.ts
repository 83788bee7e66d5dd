import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../../..");

/** A Markdown page, by its path from the repository's root. */
export interface Page {
  readonly path: string;
  readonly text: string;
}

export const readPage = (path: string): Page => ({ path, text: readFileSync(join(ROOT, path), "utf8") });

// Also a block inside a list or a quotation, and one between tildes.
const FENCED = /^([ >]*)(`{3,}|~{3,})(.*)\n([\s\S]*?)^\1\2$/gm;

export const blocksOf = ({ text }: Page): { language: string; code: string }[] =>
  [...text.matchAll(FENCED)].map(([, margin = "", , language = "", code = ""]) => ({
    language,
    code: code.replace(new RegExp(`^${margin}`, "gm"), ""),
  }));

export const proseOf = ({ text }: Page): string => text.replace(FENCED, "");

/** What stands between backticks in the first column of each table that has this heading there. */
export const firstColumnOf = (page: Page, heading: string): string[] =>
  proseOf(page)
    .split("\n\n")
    .filter((block) => block.startsWith(`| ${heading} |`))
    .flatMap((table) => table.split("\n").map((row) => row.split(/(?<!\\)\|/)[1] ?? ""))
    .flatMap((cell) => [...cell.matchAll(/`([^`]+)`/g)].map(([, code = ""]) => code));
