/** A file that a path matches now, wherever it is kept. */
export interface FoundFile {
  /** What it is known by from run to run. It begins with the list's folder. */
  readonly key: string;
  readonly size: number;
  /** Cheap to learn, and never the same once the content has changed. Null if no such thing can be had. */
  readonly stamp: string | null;
  /** What a rename keeps and a copy does not, where there is such a thing. */
  readonly identity?: string | undefined;
  /** Stands for the content. */
  digest(): Promise<string>;
}

/** What is remembered of a file that has been loaded. */
export type Entry = {
  readonly stamp: string | null;
  /** Null if the file has rows in the table but must be read again. */
  readonly digest: string | null;
  readonly size?: number;
  readonly identity?: string;
  /** Grows with each content that is loaded. Left out where it is 0. */
  readonly turn?: number;
  /** Present if it was read with other settings. */
  readonly isDue?: true;
  /** Present once the user has been told that it is due but is not read. */
  readonly isHeld?: true;
  /** Present if a run has found it missing. */
  readonly isGone?: true;
  /** What its rows are marked with, where that is not its key. */
  readonly origin?: string;
};

/** Where a content stands in the order of loading. Those of one turn were loaded in the order of their names. */
export type Position = readonly [turn: number, name: string];

export const positionOf = (key: string, { turn = 0, origin = key }: Entry): Position => [turn, origin];

export const comparePositions = ([turn, name]: Position, [otherTurn, otherName]: Position): number =>
  turn - otherTurn || Number(name > otherName) - Number(name < otherName);

export const laterOf = (one: Position | undefined, other: Position): Position =>
  one && comparePositions(one, other) > 0 ? one : other;
