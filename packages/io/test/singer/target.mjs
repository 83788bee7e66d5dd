// A target that keeps its config and its messages, and otherwise does what the config says.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";

const config = JSON.parse(readFileSync(process.argv[3], "utf8"));
writeFileSync(`${config.out}.json`, JSON.stringify({ config, file: process.argv[3], pid: process.pid }));
if (config.hang) setInterval(() => {}, 1000);
else if (!config.deaf) appendFileSync(config.out, await text(process.stdin));
if (config.exit) process.stderr.write(`refused the password ${config.password}\n`);
process.stdout.write("x".repeat(200_000));
process.exitCode = config.exit;
