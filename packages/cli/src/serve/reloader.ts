import { once } from "node:events";
import { relative } from "node:path";
import type { FSWatcher } from "chokidar";
import { OwnModules } from "../load/own-modules.js";

/** An editor or a checkout writes several files, which are loaded once it has been quiet for this long. */
const QUIET_MS = 200;

const CODE = /\.([cm]?[jt]s|sql)$/i;
const NO_CODE = /(^|[\\/])(node_modules|\.[^.\\/][^\\/]*)([\\/]|$)/;

/** Loads a pipeline. It never rejects, and gives the files that it names beside its modules. */
type Reload = () => Promise<readonly string[]>;

/** Reloads on SIGHUP and when code changes, one reload at a time. Make it before the pipeline is first loaded. */
export class Reloader {
  #modules: OwnModules | undefined;
  #watcher: FSWatcher | undefined;
  /** Those that count whatever their names and wherever they are. Runs may write JSON, so only what is imported does. */
  readonly #files = new Set<string>();
  #reload: Reload | undefined;
  #underWay: Promise<void> | undefined;
  #isWanted = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly watches: boolean) {
    // Its thread slows every import, so a server that may never reload begins without it.
    if (watches) this.#modules = new OwnModules();
    // It stays, or a signal would kill a server that is draining.
    process.on("SIGHUP", () => this.#ask());
  }

  /** Watches the working directory, if it is to. A change or a signal that comes before `start` waits for it. */
  async watch(named: readonly string[], stateDir: string, onError: (error: unknown) => void): Promise<void> {
    if (!this.watches) return;
    const { watch } = await import("chokidar");
    const folder = process.cwd();
    this.#watcher = watch(folder, {
      ignoreInitial: true,
      ignored: (path, stats) =>
        !this.#files.has(path) &&
        (path === stateDir || NO_CODE.test(relative(folder, path)) || (stats?.isFile() === true && !CODE.test(path))),
    });
    this.#watcher.on("error", onError).on("all", (event) => {
      if (event.endsWith("Dir")) return;
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#ask(), QUIET_MS);
    });
    await once(this.#watcher, "ready");
    this.#follow(named);
  }

  start(reload: Reload): void {
    this.#reload = reload;
    if (this.#isWanted) this.#ask();
  }

  /** Resolves once no reload is under way. */
  async stop(): Promise<void> {
    this.#reload = undefined;
    clearTimeout(this.#timer);
    await this.#underWay;
    await this.#watcher?.close();
  }

  #follow(named: readonly string[]): void {
    const added = [...named, ...(this.#modules?.files() ?? [])].filter((file) => !this.#files.has(file));
    for (const file of added) this.#files.add(file);
    this.#watcher?.add(added);
  }

  #ask(): void {
    this.#isWanted = true;
    if (!this.#reload || this.#underWay) return;
    this.#isWanted = false;
    this.#modules ??= new OwnModules();
    this.#modules.forget();
    this.#underWay = this.#reload().then((named) => {
      this.#follow(named);
      this.#underWay = undefined;
      if (this.#isWanted) this.#ask();
    });
  }
}
