import type { AssetManifest } from "@segmentstream/core";
import type { ComponentChild } from "preact";
import { bigquery, formatDialect, postgresql } from "sql-formatter";
import { useSession } from "../data/session.js";
import { Empty } from "../parts/states.js";

export function Sql({ asset }: { asset: AssetManifest }): ComponentChild {
  const sql = asset.sql ?? asset.loading?.shape?.sql;
  if (!sql) return <Empty title="Its SQL is decided at run time">The query is an async function.</Empty>;
  return (
    <div class="card">
      <SqlText sql={sql} />
    </div>
  );
}

/** SQL that was compiled is one long line, which is broken up here. An author's own lines stay. */
export function SqlText({ sql }: { sql: string }): ComponentChild {
  const dialect = useSession().manifest.warehouse.kind === "bigquery" ? bigquery : postgresql;
  if (sql.includes("\n") || sql.length < 100) return <pre>{sql}</pre>;
  try {
    return <pre>{formatDialect(sql, { dialect, expressionWidth: 80, paramTypes: { named: ["$"] } })}</pre>;
  } catch {
    // A warehouse knows more SQL than the formatter does.
    return <pre>{sql}</pre>;
  }
}
