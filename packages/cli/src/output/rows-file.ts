import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import type { FailingRows } from "@segmentstream/core";
import { messageOf } from "@segmentstream/errors";
import { invalidUsage } from "../errors.js";
import { toJson } from "./text.js";

/** A new file of failing rows, one JSON object a line. It never takes the place of a file that is there. */
export class RowsFile {
  rows = 0;
  readonly #descriptor: number;

  constructor(private readonly path: string) {
    try {
      this.#descriptor = openSync(path, "wx");
    } catch (error) {
      throw (error as NodeJS.ErrnoException).code === "EEXIST"
        ? invalidUsage(`${path} exists already.`, "Remove it, or give --save-rows another path.")
        : invalidUsage(
            `${path} cannot be written: ${messageOf(error)}`,
            "Give --save-rows a path in a folder that exists.",
          );
    }
  }

  write({ rows, ...about }: FailingRows): void {
    writeFileSync(this.#descriptor, rows.map((row) => `${toJson({ ...about, row })}\n`).join(""));
    this.rows += rows.length;
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  /** Some of the rows must not pass for all of them. */
  discard(): void {
    this.close();
    rmSync(this.path, { force: true });
  }
}
