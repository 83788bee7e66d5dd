import { AsyncLocalStorage } from "node:async_hooks";
import { hash } from "node:crypto";
import type { OutgoingRequest } from "../define/definition.js";

let current: AsyncLocalStorage<BatchWrites> | undefined;

/** The writes of the batch that the calling code is sending, if it is. */
export const batchWrites = (): BatchWrites | undefined => current?.getStore();

/** Follows the writes by which one batch is sent, through any client. */
export class BatchWrites {
  /** How many were asked for. */
  count = 0;
  /** How many tries have left, and have not been turned away. */
  mayHaveArrived = 0;
  /** Present if an answer was a success that may not be one for every row. */
  signOfRefusal: string | undefined;
  readonly #countByRequest = new Map<string, number>();

  constructor(private readonly batchKey: string) {}

  during<Result>(send: () => Result): Result {
    current ??= new AsyncLocalStorage();
    return current.run(this, send);
  }

  /** The same whenever the batch is sent again. It has the form of a UUID, since some APIs take no other. */
  keyFor({ method, url }: OutgoingRequest): string {
    // Not the body, which may hold the time of sending.
    const request = `${method} ${url.pathname}`;
    const earlier = this.#countByRequest.get(request) ?? 0;
    this.#countByRequest.set(request, earlier + 1);
    const digits = hash("sha256", `${this.batchKey} ${request} ${earlier}`);
    return digits.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
  }
}
