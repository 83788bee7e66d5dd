import { pipeline } from "@segmentstream/core";
import { fromPostgres } from "@segmentstream/io/postgres";
import { ORDER } from "./schemas.js";

const url = process.env.BENCH_URL;

export default pipeline("from_postgres")
  .source("orders", (s) => s.schema(ORDER).load(fromPostgres(url, { table: "orders" })))
  .source("followed", (s) =>
    s
      .schema(ORDER)
      .mergeOn("order_id")
      .load(fromPostgres(url, { table: "orders", changes: true })),
  );
