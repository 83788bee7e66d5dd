import { taken } from "./replace-files.js";

const held = new Map<string, Claims>();

/** The files that a delivery is about to commit. Two routes whose paths differ may still come to one file. */
export class Claims {
  constructor(
    private readonly path: string,
    private readonly owner: string,
  ) {}

  /** `identity` is equal for places that are one. */
  add(place: string, identity: string = place): void {
    const rival = held.get(identity);
    if (rival) throw taken(place, `is also being written as ${rival.path}, by "${rival.owner}"`);
    held.set(identity, this);
  }

  release(): void {
    for (const [identity, claims] of held) if (claims === this) held.delete(identity);
  }
}
