import type { Reader } from "@segmentstream/core";
import { PipelineError, type Problem } from "@segmentstream/errors";
import type { Json } from "@segmentstream/schema";
import { postgresDialect } from "@segmentstream/warehouse/internal";
import { checkRules, invalidOption, throwFirst } from "../options/rules.js";
import { captureOptionProblems, READER_RULES, urlProblems } from "./check-options.js";
import { connector, serverOf } from "./connect.js";
import type { FromPostgresOptions, PostgresUrl } from "./options.js";
import type { Settings } from "./read/settings.js";

const CALLER = "fromPostgres()";

type Source = Parameters<NonNullable<Reader["problems"]>>[0];

/**
 * Reads a table or a query from one snapshot, or follows a table's changes. A value is read exactly or refused. It needs
 * `npm install pg pg-copy-streams`, and Postgres 14 or later.
 *
 * @example
 * s.schema({ id: t.int64().notNull(), total: t.decimal(18, 2) })
 *   .mergeOn("id")
 *   .load(fromPostgres(secret("url"), { table: "public.orders", changes: true }))
 */
export function fromPostgres(url: PostgresUrl, options: FromPostgresOptions): Reader {
  const { settings, problems } = checkRules(CALLER, options as Settings, READER_RULES);
  if (problems.length === 0) problems.push(...combinationProblems(settings));
  problems.push(...urlProblems(CALLER, url));
  const { query } = settings;
  return {
    // A file's folder differs from machine to machine.
    describe: () =>
      ({
        kind: "postgres",
        server: serverOf(url),
        ...settings,
        ...(query instanceof URL && { query: query.pathname.split("/").at(-1) }),
      }) as Json,
    fingerprint: ({ sql }) => ({
      server: serverOf(url),
      table: settings.table,
      query: query && sql(query, postgresDialect),
      timezone: settings.timezone,
      changes: settings.changes || undefined,
    }),
    incremental: settings.changes === true,
    mirrors: settings.changes === true,
    allowEmpty: true,
    // A transaction may give a row its older time after another has given it a newer one.
    readsCurrentRows: true,
    problems: (source) => (problems.length > 0 ? problems : [...sourceProblems(settings, source)]),
    async *open(context) {
      throwFirst(problems);
      const connect = connector(CALLER, url, context);
      if (settings.changes) yield* (await import("./changes/capture.js")).captureTable(connect, settings, context);
      else yield* (await import("./read/read-once.js")).readOnce(connect, settings, context);
    },
    async reads(places, context) {
      const connect = connector(CALLER, url, { ...context, owner: "export" });
      return (await import("./read/reads-table.js")).readsTable(connect, settings, places, context);
    },
    ...(settings.changes && {
      async slots({ stateDir, signal }) {
        const connect = connector(CALLER, url, { stateDir, owner: "metrics" });
        return (await import("./changes/slot-lag.js")).slotLags(connect, serverOf(url), signal);
      },
    }),
    async discover(context) {
      throwFirst(problems);
      const connect = connector(CALLER, url, { ...context, owner: "discover" });
      return (await import("./read/discover.js")).discover(connect, settings, context);
    },
    reread: async (records, context) => (await import("./read/row-maker.js")).reread(records, context, settings),
  };
}

function* combinationProblems(settings: Settings): Generator<Problem> {
  const { table, query, changes } = settings;
  if ((table === undefined) === (query === undefined))
    yield invalidOption("table", `${CALLER} needs either a table or a query.`, "Give exactly one of the two.");
  else if (changes && table === undefined)
    yield invalidOption("changes", "Changes are captured from a table, not a query.", "Give table instead.");
  yield* captureOptionProblems(settings);
}

function* sourceProblems({ query, changes }: Settings, { raw, roles, incremental, bind }: Source): Generator<Problem> {
  const filters = { "partitionBy()": roles.partition, "incremental(column)": roles.cursor, "each()": roles.each };
  const [filter] = Object.entries(filters).find(([, column]) => column !== undefined) ?? [];
  if (changes) {
    const other = filter ?? (raw && "shape()");
    if (other) yield invalidOption("changes", `Change capture does not go with ${other}.`, "Drop one of the two.");
    else if (roles.key.length === 0)
      yield invalidOption("changes", "Change capture needs mergeOn().", "Add it, with the table's primary key.");
    return;
  }
  if (incremental) {
    const remedy = 'Name a cursor, as in incremental("updated_at"), or capture changes with changes: true.';
    yield invalidOption("incremental", `${CALLER} cannot tell by itself which rows are new.`, remedy);
  }
  if (query === undefined && raw && filter) {
    const message = `A table cannot be filtered for ${filter}, whose column is made by shape().`;
    yield invalidOption("table", message, "Give a query that has the condition.");
  }
  try {
    if (query !== undefined) bind(query, postgresDialect);
  } catch (error) {
    if (!PipelineError.is(error)) throw error;
    yield error.toJSON();
  }
}
