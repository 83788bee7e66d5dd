// Which modules are the pipeline's own, and how to have them loaded anew.
import { createRequire, register } from "node:module";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { isOwnFile, type ReloadData } from "./own-file.js";

const { cache } = createRequire(import.meta.url);

/**
 * jiti keeps what it transforms in the cache of `require`, but leaves ES modules in JavaScript to Node, which never forgets
 * one. Those get a new address instead. Transforming them would change the text of their functions, and so make assets stale.
 */
export class OwnModules {
  readonly #version = new Int32Array(new SharedArrayBuffer(4));
  readonly #channel = new MessageChannel();
  readonly #imported = new Set<string>();

  constructor() {
    const data: ReloadData = { version: this.#version, imported: this.#channel.port2 };
    register("./reload-hooks.js", { parentURL: import.meta.url, data, transferList: [data.imported] });
  }

  /** Those that have been imported since this was made, or required at any time. */
  files(): string[] {
    const { port1 } = this.#channel;
    for (let got = receiveMessageOnPort(port1); got; got = receiveMessageOnPort(port1)) this.#imported.add(got.message);
    return [...this.#imported, ...Object.keys(cache).filter(isOwnFile)];
  }

  /** Code that is running keeps the modules that it has. */
  forget(): void {
    for (const file of this.files()) delete cache[file];
    Atomics.add(this.#version, 0, 1);
  }
}
