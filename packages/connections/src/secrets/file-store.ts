import { readFile } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { messageOf } from "@segmentstream/errors";
import { secretStoreFailure, secretsIn, secretsText } from "@segmentstream/runtime/internal";
import {
  defaultStateFolder,
  makeStateFolder,
  OWNER_ONLY,
  secretStoreFiles,
} from "@segmentstream/runtime/internal/state-files";
import type { SecretStore } from "./store.js";

/** A holder that has been silent for this long has died. */
const STALE_MS = 10_000;
const POLL_MS = 50;
const WAIT_MS = 120_000;

/** Keeps secrets in a JSON file that only its owner can read. They are not encrypted. */
export function fileStore(path: string): SecretStore {
  return fileStoreIn(resolve(defaultStateFolder()), path);
}

/** `stateDir` is the state folder that the file may lie in. */
export function fileStoreIn(stateDir: string, path: string): SecretStore {
  const file = resolve(path);
  const failure = (what: string) => secretStoreFailure(file, what);

  async function read(): Promise<Record<string, string>> {
    const text = await readFile(file, "utf8").catch((error) => {
      if (error.code !== "ENOENT") throw failure(`cannot be read: ${messageOf(error)}`);
    });
    return text === undefined ? {} : secretsIn(text, file);
  }

  async function locked<Result>(lock: string, work: () => Promise<Result>): Promise<Result> {
    const { default: lockfile } = await import("proper-lockfile");
    const retries = { retries: WAIT_MS / POLL_MS, factor: 1, minTimeout: POLL_MS };
    // By default it throws from a timer. The work has begun by then, and losing its result would be worse.
    const options = { realpath: false, stale: STALE_MS, onCompromised: () => {} };
    let release: () => Promise<void>;
    try {
      makeStateFolder(stateDir, dirname(file), { files: secretStoreFiles(basename(file)) });
      // It would retry any failure, such as a folder that cannot be written.
      release = await lockfile
        .lock(lock, options)
        .catch((error) =>
          error.code === "ELOCKED" ? lockfile.lock(lock, { ...options, retries }) : Promise.reject(error),
        );
    } catch (error) {
      throw failure(`cannot be locked: ${messageOf(error)}`);
    }
    try {
      return await work();
    } finally {
      await release().catch(() => {});
    }
  }

  return {
    async get(name) {
      const secrets = await read();
      return Object.hasOwn(secrets, name) ? secrets[name] : undefined;
    },
    set: (name, value) =>
      locked(file, async () => {
        const text = secretsText({ ...(await read()), [name]: value });
        const { default: writeFileAtomic } = await import("write-file-atomic");
        await writeFileAtomic(file, text, { mode: OWNER_ONLY }).catch((error) =>
          Promise.reject(failure(`cannot be written: ${messageOf(error)}`)),
        );
      }),
    withLock: (name, work) => locked(`${file}.${encodeURIComponent(name)}`, work),
  };
}
