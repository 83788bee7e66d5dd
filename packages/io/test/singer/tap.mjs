// A tap that does what its config says, and reports how it was started.
import { spawn } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

const args = process.argv.slice(2);
const pathOf = (flag) => (args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined);
const textOf = (flag) => pathOf(flag) && readFileSync(pathOf(flag), "utf8");
const config = JSON.parse(textOf("--config"));

if (args.includes("--discover")) {
  process.stdout.write(JSON.stringify(config.catalog));
} else {
  if (config.hang) process.on("SIGTERM", () => {});
  const helper = config.hang && spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "inherit" });
  const report = {
    args,
    config,
    folderMode: statSync(dirname(pathOf("--config"))).mode & 0o777,
    state: textOf("--state"),
    catalog: textOf("--catalog") ?? textOf("--properties"),
    env: process.env,
    pids: [process.pid, helper?.pid],
  };
  if (config.report) writeFileSync(config.report, JSON.stringify(report));
  const filled = (text) => text.replaceAll("TOKEN", config.auth?.token);
  process.stdout.write(Buffer.from(filled((report.state && config.resumed) ?? config.stdout ?? ""), config.encoding));
  process.stderr.write(filled(config.stderr ?? ""));
  process.exitCode = config.exit;
}
