import { relative, resolve } from "node:path";
import type { Destination } from "@segmentstream/core";
import type { Problem } from "@segmentstream/errors";
import { argumentProblems, checkRules, throwFirst } from "../options/rules.js";
import { mergeProblems, parameterProblems } from "../options/table-options.js";
import {
  DUCKDB_RULES,
  DUCKLAKE_RULES,
  isOnServer,
  LOCATIONS,
  type Place,
  type ToDuckdbOptions,
  type ToDucklakeOptions,
  tableOf,
} from "./options.js";

/**
 * Writes a table of a DuckDB file other than the warehouse's, in one transaction. The path may have `{name}` for a
 * parameter.
 *
 * @example
 * e.from("orders").primaryKey("id").write(toDuckdb("out/shop.duckdb", { table: "orders", mode: "merge" }));
 */
export const toDuckdb = (path: string, options: ToDuckdbOptions = {}): Destination =>
  destinationOf("duckdb", path, checkRules("toDuckdb()", options, DUCKDB_RULES));

/**
 * Writes a table of a DuckLake, in one transaction. DuckDB's `ducklake` extension must be installed.
 *
 * @example
 * e.from("orders").write(toDucklake("lake/shop.ducklake", { table: "orders", dataPath: "lake/files" }));
 */
export const toDucklake = (catalog: string, options: ToDucklakeOptions = {}): Destination =>
  destinationOf("ducklake", catalog, checkRules("toDucklake()", options, DUCKLAKE_RULES));

function destinationOf(
  kind: Place["kind"],
  given: string,
  { settings, problems }: { settings: ToDucklakeOptions; problems: Problem[] },
): Destination {
  const [call, argument] = kind === "duckdb" ? ["toDuckdb()", "path"] : ["toDucklake()", "catalog"];
  const wrongLocation = argumentProblems(call, argument, given, LOCATIONS[kind]);
  const location = wrongLocation.length > 0 ? "" : given;
  const place: Place = { kind, location, ...settings };
  const problemsOf = (primaryKey: readonly string[], params: readonly string[]) => [
    ...wrongLocation,
    ...problems,
    ...parameterProblems({ [argument]: location, dataPath: settings.dataPath }, params),
    ...mergeProblems(settings.mode, primaryKey),
  ];
  return {
    describe: () => ({ kind, location, mode: "replace", ...settings }),
    get place() {
      // Exports may share a table that they merge into.
      if (location === "" || settings.table === undefined || settings.mode === "merge") return undefined;
      const { schema, name } = tableOf(settings.table.toLowerCase());
      return `${schema}.${name} in ${isOnServer(location) ? location : relative(".", resolve(location))}`;
    },
    recordsOwner: settings.mode !== "merge",
    problems: ({ primaryKey, params }) => problemsOf(primaryKey, params),
    async open(context) {
      throwFirst(problemsOf(context.primaryKey, Object.keys(context.params)));
      return (await import("./deliver.js")).deliver(place, context);
    },
  };
}
