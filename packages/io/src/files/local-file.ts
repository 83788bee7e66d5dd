/** A file on this machine, or the copy there of one that is kept elsewhere. */
export interface LocalFile {
  /** Absolute. */
  readonly path: string;
  /** What messages call it. Its extension gives the format. */
  readonly name: string;
  /** In bytes. */
  readonly size: number;
}
