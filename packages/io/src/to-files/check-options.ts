import type { Problem, Schema } from "@segmentstream/schema";
import { didYouMean, isRecord, listNames, preview } from "@segmentstream/schema/internal";
import { invalidOption } from "../files/check-options.js";
import type { ExportFormat, Settings, ToFilesOptions } from "./options.js";

const FORMATS = new Map<string, ExportFormat>([
  ["csv", "csv"],
  ["tsv", "csv"],
  ["psv", "csv"],
  ["jsonl", "jsonl"],
  ["ndjson", "jsonl"],
  ["parquet", "parquet"],
]);

const isSortKey = (key: unknown): boolean =>
  typeof key === "string" ||
  (isRecord(key) &&
    typeof key.column === "string" &&
    typeof (key.descending ?? false) === "boolean" &&
    Object.keys(key).every((name) => name === "column" || name === "descending"));

const CHECKS: Record<keyof ToFilesOptions, readonly [fits: (value: unknown) => boolean, expected: string]> = {
  format: [(value) => [...FORMATS.values()].includes(value as never), '"csv", "jsonl" or "parquet"'],
  sortBy: [
    (value) => Array.isArray(value) && value.every(isSortKey),
    'a list such as ["day", { column: "total", descending: true }]',
  ],
  delimiter: [(value) => [",", ";", "\t", "|"].includes(value as string), '",", ";", "\\t" or "|"'],
  escapeFormulas: [(value) => typeof value === "boolean", "true or false"],
};

/**
 * Checks options that no compiler may have, but for the `others` that `caller` checks itself. `settings` has defaults in
 * place of the wrong ones.
 */
export function checkOptions(
  path: string,
  options: unknown,
  caller: string,
  others: readonly string[] = [],
): { settings: Settings; problems: Problem[] } {
  const names = [...Object.keys(CHECKS), ...others];
  const problems: Problem[] = [];
  const refuse = (option: string, message: string, remedy = `The options are ${listNames(names, names.length)}.`) =>
    problems.push(invalidOption(option, message, remedy));

  if (!isRecord(options)) refuse("options", `${caller}() was given ${preview(options)} for its options.`);
  const valid: ToFilesOptions = {};
  for (const [name, value] of Object.entries(isRecord(options) ? options : {})) {
    if (others.includes(name)) continue;
    const check = Object.hasOwn(CHECKS, name) ? CHECKS[name as keyof ToFilesOptions] : undefined;
    if (!check) refuse(name, `${caller}() has no option ${preview(name)}.${didYouMean(name, names)}`);
    else if (value === undefined || check[0](value)) Object.assign(valid, { [name]: value });
    else refuse(name, `The option ${name} cannot be ${preview(value)}.`, `Give ${check[1]}.`);
  }

  const gzip = /\.gz$/i.test(path);
  const extension = /\.(\w+?)(?:\.gz)?$/.exec(path.toLowerCase())?.[1] ?? "";
  const format = valid.format ?? FORMATS.get(extension);
  if (!format && path !== "" && problems.length === 0) {
    const remedy = 'End it in .csv, .tsv, .jsonl or .parquet, or set format to "csv", "jsonl" or "parquet".';
    refuse("format", `The path ${path} does not say which format to write.`, remedy);
  }
  if (format === "parquet" && gzip) refuse("path", "A Parquet file is compressed already.", "Drop .gz from the path.");
  for (const name of ["delimiter", "escapeFormulas"] as const) {
    if (format && format !== "csv" && valid[name] !== undefined)
      refuse(name, `The option ${name} is for CSV, but the format is ${format}.`, "Drop it.");
  }
  const settings: Settings = {
    format: format ?? "csv",
    gzip,
    sortBy: (valid.sortBy ?? []).map((key) =>
      typeof key === "string"
        ? { column: key, descending: false }
        : { column: key.column, descending: key.descending ?? false },
    ),
    delimiter: valid.delimiter ?? (extension === "tsv" ? "\t" : extension === "psv" ? "|" : ","),
    escapeFormulas: valid.escapeFormulas ?? true,
  };
  return { settings, problems };
}

export function sortProblems({ sortBy }: Settings, schema: Schema): Problem[] {
  const columns = Object.keys(schema);
  return sortBy
    .filter(({ column }) => !columns.includes(column))
    .map(({ column }) => ({
      code: "unknown_column",
      subject: { option: "sortBy", column },
      message: `The option sortBy names ${preview(column)}, which is not a column.${didYouMean(column, columns)}`,
      remedy: `The columns are ${listNames(columns)}.`,
    }));
}
