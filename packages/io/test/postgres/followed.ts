import { pipeline, t } from "@segmentstream/core";
import { fromPostgres } from "@segmentstream/io/postgres";
import { secret } from "@segmentstream/schema";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { postgres } from "@segmentstream/warehouse/postgres";

export const warehouseAt = (place: string) => (place.startsWith("postgres:") ? postgres(place) : duckdb(place));

// Small commits, so that a run has many moments at which to die.
export default pipeline("followed")
  .warehouse(warehouseAt(process.env.WAREHOUSE ?? ":memory:"))
  .source("a", (s) =>
    s
      .schema({ id: t.int32().notNull(), n: t.int32(), big: t.string() })
      .mergeOn("id")
      .load(fromPostgres(secret("url"), { table: "a", changes: true, commitRows: 25 })),
  );
