import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, test as base } from "vitest";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

const OFFLINE = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** A `test` that gets a `page` of a real Chromium, which its file shares. It skips where none is installed. */
export function browserTest() {
  let starting: Promise<Browser> | undefined;
  afterAll(async () => (await starting)?.close());
  return base.extend<{ page: Page }>({
    async page({ skip }, use) {
      skip(!executablePath, "Chromium is not installed: chromium must be on the PATH");
      starting ??= chromium.launch({ executablePath, args: OFFLINE });
      const context = await (await starting).newContext();
      await use(await context.newPage());
      await context.close();
    },
  });
}
