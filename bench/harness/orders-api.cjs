// Serves SIZE orders on loopback, a thousand a page: orders-api.cjs SIZE
const { createServer } = require("node:http");
const { orders } = require("../pipelines/generators.cjs");

const size = Number(process.argv[2]);

const server = createServer((request, response) => {
  const from = Number(new URL(request.url, "http://localhost").searchParams.get("after"));
  const end = Math.min(from + 1000, size);
  response.end(JSON.stringify({ data: [...orders(end, from)], next: end < size ? end : null }));
});
server.listen(0, "127.0.0.1", () => console.error(`GET http://127.0.0.1:${server.address().port}`));
process.on("SIGTERM", () => process.exit());
