import { randomBytes } from "node:crypto";
import { renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { requireKnownFormat } from "@segmentstream/errors/internal";
import { namesIn } from "../store/files.js";

// A log is a folder of segments. Each is appended to by one collector, under a name that ends in ".open". Anyone may
// seal it by renaming it, and only a sealed one is read and deleted. A writer looks for the name after each write, so
// what it acknowledges was there before the seal. No lock is needed, and none can be left behind.

const FORMAT = 1;
const NAME = /^(\d+-\d+-[0-9a-f]+)\.v(\d+)\.(open|sealed)$/;

export interface Segment {
  /** Never used twice, and sorts by age. */
  readonly id: string;
  readonly path: string;
  readonly isOpen: boolean;
  readonly bytes: number;
}

let begun = 0;

export const newSegmentPath = (folder: string, time: number): string =>
  join(
    folder,
    `${String(time).padStart(14, "0")}-${String(begun++).padStart(9, "0")}-${randomBytes(6).toString("hex")}.v${FORMAT}.open`,
  );

/** Oldest first. */
export function listSegments(folder: string): Segment[] {
  return namesIn(folder).flatMap((name) => {
    const [, id, format, state] = NAME.exec(name) ?? [];
    if (id === undefined) return [];
    const path = join(folder, name);
    requireKnownFormat(path, format, FORMAT, { file: path });
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? [{ id, path, isOpen: state === "open", bytes: stats.size }] : [];
  });
}

export const backlogOf = (folder: string): number => listSegments(folder).reduce((sum, { bytes }) => sum + bytes, 0);

/** Seals what has been written so far, and gives every sealed segment. */
export function sealSegments(folder: string): Segment[] {
  return listSegments(folder).map((segment) => {
    if (!segment.isOpen) return segment;
    const path = segment.path.replace(/open$/, "sealed");
    renameSync(segment.path, path);
    return { ...segment, path, isOpen: false };
  });
}
