// A collector that only parses, appends, syncs in groups and answers: node collector.cjs FOLDER
const { fdatasync, openSync, writeFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { join } = require("node:path");

const log = openSync(join(process.argv[2], "events.jsonl"), "w");
let group = { text: "", responses: [] };
let isBusy = false;

function commit() {
  const { text, responses } = group;
  group = { text: "", responses: [] };
  writeFileSync(log, text);
  fdatasync(log, (error) => {
    for (const response of responses) response.writeHead(error ? 503 : 202).end();
    isBusy = group.responses.length > 0;
    if (isBusy) commit();
  });
}

const server = createServer((request, response) => {
  const parts = [];
  request.on("data", (part) => parts.push(part));
  request.on("end", () => {
    group.text += `${JSON.stringify(JSON.parse(Buffer.concat(parts)))}\n`;
    group.responses.push(response);
    if (!isBusy) setImmediate(commit);
    isBusy = true;
  });
});
server.listen(0, "127.0.0.1", () => console.error(`POST http://127.0.0.1:${server.address().port}/`));
process.on("SIGTERM", () => process.exit());
