// Builds every package. It is a script because shells share no way to set a variable. Arguments go to turbo.
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";

// To run the command in a clone, npx links the clone and so runs `prepare`. It shows none of the output, and after a
// failure it no longer works in that clone.
const { npm_command: command, npm_lifecycle_event: script } = process.env;
if (command === "exec" && script === "prepare") process.exit();

const turbo = createRequire(import.meta.url).resolve("turbo/bin/turbo");
const build = ["run", "build", "--output-logs=errors-only", ...process.argv.slice(2)];
const env = { ...process.env, TURBO_TELEMETRY_DISABLED: "1" };
process.exitCode = spawnSync(process.execPath, [turbo, ...build], { stdio: "inherit", env }).status ?? 1;
