#!/usr/bin/env node
// npm links a command only if its file exists at install time, which is before the first build.
import module from "node:module";

module.enableCompileCache?.();
const built = new URL("../dist/main.js", import.meta.url).href;
const { main } = await import(built).catch((error) => {
  if (error.url !== built) throw error;
  console.error("The command has not been built. In the clone, run npm start, which installs and builds.");
  process.exit(1);
});
void main(process.argv.slice(2));
