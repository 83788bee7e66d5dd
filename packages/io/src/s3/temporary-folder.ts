import { tmpdir } from "node:os";
import { messageOf, PipelineError } from "@segmentstream/errors";
import { Staging } from "../to-files/staging.js";

/** Where objects lie on their way to or from a store. */
export function temporaryFolder(address: string): Staging {
  try {
    return new Staging(tmpdir());
  } catch (cause) {
    throw noRoom(address, cause);
  }
}

export const noRoom = (address: string, cause: unknown): PipelineError =>
  new PipelineError({
    code: "unwritable_file",
    subject: { file: address },
    message: `The local copy of ${address} cannot be written in ${tmpdir()} (${messageOf(cause)}).`,
    remedy: "Free some of that disk, or set TMPDIR to a folder with more room, and run it again.",
    cause,
  });
