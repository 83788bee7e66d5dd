import { randomId } from "./event-body.js";
import { withStorage } from "./page.js";

const KEY = "segmentstream.anonymous_id";

/** A visitor's random id. It is in the site's storage where that works, and else lasts as long as this object. */
export class AnonymousId {
  #unstored: string | undefined;

  /** Reads the storage each time, since another tab may have reset the id. */
  get(): string {
    return this.#unstored ?? (withStorage((storage) => storage.getItem(KEY)) || this.#create());
  }

  reset(): void {
    this.#unstored = undefined;
    withStorage((storage) => storage.removeItem(KEY));
  }

  #create(): string {
    const id = randomId();
    withStorage((storage) => storage.setItem(KEY, id));
    if (withStorage((storage) => storage.getItem(KEY)) !== id) this.#unstored = id;
    return id;
  }
}
