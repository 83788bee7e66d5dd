import { pipeline } from "@segmentstream/core";
import { fromFiles } from "@segmentstream/io/files";
import { ORDER } from "./schemas.js";

export default pipeline("files").source("orders", (s) =>
  s.schema(ORDER).load(fromFiles(String(process.env.BENCH_FILE))),
);
