import { createRequire } from "node:module";
import { pipeline } from "@segmentstream/core";
import { SCHEMAS } from "./schemas.js";

const table = process.env.BENCH_TABLE as keyof typeof SCHEMAS;
const generate = createRequire(import.meta.url)("./generators.cjs")[table];

export default pipeline("rows").source(table, (s) =>
  s.schema(SCHEMAS[table]).rows(() => generate(Number(process.env.BENCH_SIZE))),
);
