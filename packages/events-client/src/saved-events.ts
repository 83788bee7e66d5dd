import { randomId } from "./event-body.js";
import { withStorage } from "./page.js";

/** The site needs the rest of its 5 MiB. */
const MOST_CHARACTERS = 1_000_000;

/** The unacknowledged events of a hidden page, kept for the site's next page as JSON Lines. Each client has its own key. */
export class SavedEvents {
  readonly #prefix: string;
  #key: string | undefined;

  constructor(endpoint: string) {
    this.#prefix = `segmentstream.unsent ${endpoint} `;
  }

  /** Takes over what other pages have saved. One that is still open sends its events too, with the same ids. */
  adopt(): string[] {
    const texts = withStorage((storage) =>
      Object.keys(storage)
        .filter((key) => key.startsWith(this.#prefix))
        .flatMap((key) => {
          const lines = storage.getItem(key)?.split("\n") ?? [];
          storage.removeItem(key);
          return lines.filter(Boolean);
        }),
    );
    return texts ?? [];
  }

  save(events: Iterable<{ readonly json: string }>): void {
    let text = "";
    for (const { json } of events) {
      if (text.length + json.length >= MOST_CHARACTERS) break;
      text += `${json}\n`;
    }
    const key = this.#key ?? this.#prefix + randomId();
    withStorage((storage) => (text ? storage.setItem(key, text) : storage.removeItem(key)));
    this.#key = text ? key : undefined;
  }

  /** Brings what has been saved up to date, if anything has. */
  update(events: Iterable<{ readonly json: string }>): void {
    if (this.#key) this.save(events);
  }
}
