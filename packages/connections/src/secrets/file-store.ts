import { readFile } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { messageOf } from "@segmentstream/errors";
import { secretStoreFailure, secretsIn, secretsText } from "@segmentstream/runtime/internal";
import {
  defaultStateFolder,
  makeStateFolder,
  OWNER_ONLY,
  secretStoreFiles,
  waitForLock,
} from "@segmentstream/runtime/internal/state-files";
import type { SecretStore } from "./store.js";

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
    let release: (() => void) | undefined;
    try {
      makeStateFolder(stateDir, dirname(file), { files: secretStoreFiles(basename(file)) });
      // Earlier versions may have left a folder named `${lock}.lock`.
      release = await waitForLock(`${lock}.held.lock`, WAIT_MS);
    } catch (error) {
      throw failure(`cannot be locked: ${messageOf(error)}`);
    }
    if (!release) throw failure(`has been locked by another holder for ${WAIT_MS / 1000} s`);
    try {
      return await work();
    } finally {
      release();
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
