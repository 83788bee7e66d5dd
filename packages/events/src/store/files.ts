import { readdirSync } from "node:fs";
import { messageOf, PipelineError } from "@segmentstream/errors";
import { isAbsent, readStateFile, replaceFile, writeStateFile } from "@segmentstream/runtime/internal/state-files";

const FORMAT = 1;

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

/** Sorted. None if the folder does not exist. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    if (isAbsent(error)) return [];
    throw storeFailed(folder, error);
  }
}

function using<Result>(file: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw storeFailed(file, error);
  }
}

/** Undefined if the file does not exist. */
export const readDocument = <Content>(file: string): Content | undefined =>
  using(file, () => readStateFile<Content>(file, FORMAT));

export const writeDocument = (stateDir: string, file: string, content: object): void =>
  using(file, () => writeStateFile(stateDir, file, FORMAT, content));

export const writeDurably = (stateDir: string, file: string, content: string | Buffer): void =>
  using(file, () => replaceFile(stateDir, file, content));
