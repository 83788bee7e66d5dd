import { readFile } from "node:fs/promises";

export interface PageFile {
  readonly type: string;
  readonly body: Buffer;
}

// The same from src/ and from dist/.
const FOLDER = new URL("../dist/page/", import.meta.url);

const FILES = [
  ["/", "index.html", "text/html; charset=utf-8"],
  ["/main.js", "main.js", "text/javascript; charset=utf-8"],
  ["/main.css", "main.css", "text/css; charset=utf-8"],
  ["/icon.svg", "icon.svg", "image/svg+xml"],
] as const;

/** The built page, by path. No request names a file on disk. */
export async function readPageFiles(): Promise<Map<string, PageFile>> {
  const files = new Map<string, PageFile>();
  for (const [path, name, type] of FILES) files.set(path, { type, body: await readFile(new URL(name, FOLDER)) });
  return files;
}
