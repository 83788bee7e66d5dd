// biome-ignore-all lint/correctness: the examples use these names.
// What the `@example` of a doc comment may take for granted. docs.test.ts compiles each in place of the last comment.
import { apiKey, bearer, type EvaluationClient, oauth2, secret, toApi, webhook } from "@segmentstream/connections";
import { deletion, folderCache, pipeline, splitBy, sql, type TablesReader, t } from "@segmentstream/core";
import { runModel } from "@segmentstream/core/testing";
import {
  type EventOf,
  eventSchema,
  eventStream,
  requireAdditive,
  startCollector,
  writeKey,
} from "@segmentstream/events";
import { eventsClient } from "@segmentstream/events-client";
import { connectedComponents, resolveIdentities } from "@segmentstream/identity";
import { toDlt } from "@segmentstream/io/dlt";
import { toDuckdb, toDucklake } from "@segmentstream/io/duckdb";
import { fromFiles, toFiles, toFolder, toSingleFile } from "@segmentstream/io/files";
import { fromGa4 } from "@segmentstream/io/ga4";
import { fromMysqlDatabase } from "@segmentstream/io/mysql";
import { fromPostgres, fromPostgresDatabase, toPostgres } from "@segmentstream/io/postgres";
import { fromS3, s3Cache, toS3 } from "@segmentstream/io/s3";
import { fromSinger, toSinger } from "@segmentstream/io/singer";
import { daily, hourly, keySet, monthly, weekly } from "@segmentstream/partitions";
import { postgresStore, startWorker, temporal } from "@segmentstream/temporal";
import { bigquery } from "@segmentstream/warehouse/bigquery";
import { conformanceCases } from "@segmentstream/warehouse/conformance";
import { duckdb } from "@segmentstream/warehouse/duckdb";

declare const test: (name: string, run: () => unknown) => void;
declare const train: () => number[];
declare const database: TablesReader;
declare const ticket: string;
declare const endpoint: string;
declare const key: string;
declare const change: { id: number; removed: boolean; row: object };
declare const connections: { judge: EvaluationClient };

const days = daily("2024-01-01");
const purchase = eventSchema("purchase")
  .version(1)
  .fields({ amount: t.decimal(18, 2) });
const [purchaseV1, purchaseV2] = [purchase, purchase];
const website = eventStream("website").schemas(purchase);
const streams = [website];

const [text, time] = [t.string(), t.timestamp()];
const columns = {
  ...{
    id: text,
    account_id: text,
    country: text,
    channel: text,
    amount: text,
    cents: t.int64(),
    total: t.decimal(18, 2),
  },
  ...{ day: t.date(), at: time, placed_at: time, seen_at: time, sequence: t.int64() },
  ...{ payload: t.json(), address: t.struct({ city: text }), tags: t.array(text) },
};
const shop = pipeline("shop")
  .external("orders", (e) => e.schema(columns))
  .external("changes", (e) => e.schema(columns))
  .external("posts", (e) => e.schema(columns))
  .external("scores", (e) => e.schema(columns))
  .external("links", (e) => e.schema({ a: text, b: text }))
  .external("observations", (e) => e.schema({ cookie: text, key: text, value: text, seen_at: time }))
  .model("revenue", (m) => m.from("orders").schema({ cents: t.int64() }).sql("select cents from orders"))
  .job("nightly", (j) => j.select("revenue"));

declare function within(inner: unknown): never;

shop.source("a", (s) =>
  within(
    shop.export("b", (e) =>
      within(
        shop.task("c", (task) =>
          within(
            shop.model("d", (m) =>
              m
                .from("orders", "changes", "posts")
                .schema(columns)
                .partitionBy("day", days)
                .query((db, { fn, partition }) =>
                  within(
                    db.selectFrom("orders").select((eb) =>
                      within(async function* () {
                        // The example.
                      }),
                    ),
                  ),
                ),
            ),
          ),
        ),
      ),
    ),
  ),
);
