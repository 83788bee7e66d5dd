import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { PipelineError } from "@segmentstream/schema";
import { isRecord, messageOf } from "@segmentstream/schema/internal";
import writeFileAtomic from "write-file-atomic";

const FORMAT = 1;

const isAbsent = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === "ENOENT";

export const storeFailed = (file: string, cause: unknown): PipelineError =>
  PipelineError.is(cause)
    ? cause
    : new PipelineError({
        code: "event_store_failed",
        subject: { file },
        message: `${file} cannot be used: ${messageOf(cause)}`,
        remedy: "Check the free disk space, and the file's owner and permissions. Restore it if it is damaged.",
        cause,
      });

export function requireKnownFormat(file: string, format: number, known: number): void {
  if (format <= known) return;
  throw new PipelineError({
    code: "newer_format",
    subject: { file },
    message: `${file} has format ${format}; this version knows formats up to ${known}.`,
    remedy: "Upgrade the @segmentstream packages. Nothing was changed.",
  });
}

/** Sorted. None if the folder does not exist. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    if (isAbsent(error)) return [];
    throw storeFailed(folder, error);
  }
}

/** Makes the folder's list of names outlast a power cut. Windows has no such call. */
export function syncFolder(folder: string): void {
  if (process.platform === "win32") return;
  const descriptor = openSync(folder, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function makeFolder(folder: string): void {
  const first = mkdirSync(folder, { recursive: true });
  for (let made = folder; first !== undefined && made.length >= first.length; made = dirname(made))
    syncFolder(dirname(made));
}

/** Undefined if the file does not exist. */
export function readDocument<Content>(file: string): Content | undefined {
  try {
    const document: unknown = JSON.parse(readFileSync(file, "utf8"));
    if (!isRecord(document) || typeof document.format !== "number") throw new Error("it states no format");
    const { format, ...content } = document;
    requireKnownFormat(file, format, FORMAT);
    return content as Content;
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw storeFailed(file, error);
  }
}

export const writeDocument = (file: string, content: object): void =>
  writeDurably(file, `${JSON.stringify({ format: FORMAT, ...content })}\n`);

export function writeDurably(file: string, content: string | Buffer): void {
  try {
    makeFolder(dirname(file));
    writeFileAtomic.sync(file, content, { mode: 0o600 });
    syncFolder(dirname(file));
  } catch (error) {
    throw storeFailed(file, error);
  }
}
