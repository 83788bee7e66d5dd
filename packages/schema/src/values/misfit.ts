import { preview } from "@segmentstream/errors";

/**
 * Thrown for a value that does not fit its type. Not an `Error`: a load may reject many thousands, and a stack
 * would say nothing about any of them.
 */
export class Misfit {
  /** Where the value stands in its row, such as `items[2].price`. Filled in on the way out. */
  path = "";

  constructor(
    readonly value: unknown,
    /** Completes a sentence that begins with the value: "is not a whole number". */
    readonly reason: string,
    /** What to do about it, where there is more to say than to correct the value or its type. */
    readonly remedy?: string | undefined,
  ) {}

  get description(): string {
    return `${this.value === undefined ? "a missing value" : preview(this.value)} ${this.reason}`;
  }
}

/** Adds the field name or array index at which `error` arose to its path, if it is a misfit. */
export function misfitAt(error: unknown, place: string | number): unknown {
  if (error instanceof Misfit) {
    const rest = error.path === "" || error.path.startsWith("[") ? error.path : `.${error.path}`;
    error.path = (typeof place === "number" ? `[${place}]` : place) + rest;
  }
  return error;
}
