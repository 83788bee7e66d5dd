import { identifier, literal, sqlType } from "@segmentstream/warehouse/local";
import { candidateFields } from "../fields.js";
import type { LocalFile } from "../local-file.js";
import { headersOf } from "../match-columns.js";
import type { ReadSession } from "../read-session.js";
import { type Input, PATH, pathsSql, type Scan, unionOf, WITH_PATH } from "../scan.js";
import { jsonValue, nestedText } from "../values/json-value.js";
import { accept, firstOf, type Rule } from "../values/rule.js";
import { areLong, columnRules } from "../values/shared-rules.js";
import { missing } from "../values/text-value.js";
import { checkSuspects } from "./check-suspects.js";
import { type Framing, jsonInput, jsonSettings } from "./json-input.js";
import { JsonProfile } from "./json-profile.js";
import { type Located, locate, type Paths, tellUndeclared } from "./locate.js";
import { sampleRows } from "./sample-rows.js";

interface Layout {
  readonly framing: Framing;
  readonly paths: Paths;
  /** The type of each column that DuckDB reads by itself. The others are read as JSON text. */
  readonly types: readonly (string | undefined)[];
}

export async function jsonScans(files: readonly LocalFile[], usual: Framing, session: ReadSession): Promise<Scan[]> {
  const profiles: JsonProfile[] = [];
  for (const file of files) profiles.push(await JsonProfile.of(file, usual, session));
  await checkSuspects(profiles, session, (inputs) => scanOf(inputs, session));
  const located: Located[] = [];
  for (const profile of profiles) {
    const input = await jsonInput(profile, session);
    const isEmpty = session.raw || !input.shape;
    located.push({ input, paths: isEmpty ? headersOf(session).map((name) => [[name]]) : await locate(input, session) });
  }
  const hasRecords = (some: readonly Input[]) => located.filter(({ input }) => input.shape && some.includes(input));
  async function loaded(): Promise<void> {
    for (const { file, screen, isAsItBegan } of profiles) {
      if (!isAsItBegan) continue;
      if (!(await isAsItBegan)) throw new Error(`${file.name} must be checked whole, and read again.`);
      tellUndeclared(file, screen.shape, candidateFields(screen.shape, session), session);
    }
  }
  // The suspects that do not fit are no longer in the files.
  const suspects = session.mayReject && !session.filtersBadRecords ? { rows: undefined, fit: "true" } : undefined;
  const sample: Scan["sample"] = (some, isWanted) => sampleRows(session.raw ? [] : hasRecords(some), session, isWanted);
  return [{ ...scanOf(located, session), suspects, sample, loaded }];
}

function scanOf(located: readonly Located[], session: ReadSession): Scan {
  const inputs = located.map(({ input }) => input);
  const marked = inputs.some((input) => input.marked);
  const columns = Object.entries(session.schema).map(([column, type], index) => ({
    cell: `_ss_cell${index}`,
    target: { column, type, options: session.optionsFor(column) },
  }));
  const types = columns.map(({ target }, index) =>
    !marked && !session.raw && located.every((each) => isPlain(each, index)) ? sqlType(target.type) : undefined,
  );
  const layouts = new Map(
    located.map(({ input, paths }) => [input as Input, { framing: input.framing, paths, types }]),
  );
  const cells = unionOf(layouts, session.raw ? wholeSql : cellsSql);
  const written = columnRules(
    columns.filter((_, index) => !types[index]),
    (cell, target) => jsonValue(cell, target, marked),
    areLong(inputs, session),
  );
  const rules = columns.map(({ cell, target }): [string, Rule] => [
    target.column,
    written.rules.get(target.column) ??
      firstOf([!target.type.nullable && [`${cell} is null`, missing(target)]], accept(cell)),
  ]);
  return { inputs, cells: (some) => written.prepared(cells(some)), rules: new Map(rules) };
}

function isPlain({ input, paths }: Located, column: number): boolean {
  const [key, ...others] = paths[column]?.flat() ?? [];
  return others.length === 0 && input.plainKeys.has(key as string);
}

const wholeSql = (inputs: readonly Input[], { framing }: Layout): string =>
  `select cast(json as varchar) as _ss_cell0, ${PATH} from read_json_objects(${pathsSql(inputs)}, ${jsonSettings(framing)}, ${WITH_PATH})`;

function cellsSql(inputs: readonly Input[], { framing, paths, types }: Layout): string {
  const keys = [...new Set(paths.flat().map(([key]) => key as string))];
  const alias = (key = "") => `key${keys.indexOf(key)}`;
  const typeOf = (key: string) => types[paths.findIndex(([path]) => path?.[0] === key)] ?? "JSON";
  const reads = apartByCase(keys).map((some, index) => {
    const columns = some.map((key) => `${identifier(key)}: ${literal(typeOf(key))}`).join(", ");
    const settings = `${jsonSettings(framing)}, auto_detect = false, records = true, columns = {${columns}}`;
    return `read_json(${pathsSql(inputs)}, ${settings}${index === 0 ? `, ${WITH_PATH}` : ""}) as records${index}(${some.map(alias).join(", ")})`;
  });
  const texts = paths.map((places, index) => {
    const spellings = places.map(([key, ...inner]) => (types[index] ? alias(key) : nestedText(alias(key), inner)));
    return `${spellings.length > 1 ? `coalesce(${spellings.join(", ")})` : spellings[0]} as _ss_cell${index}`;
  });
  return `select ${texts.join(", ")}, ${PATH} from ${reads.join(" positional join ")}`;
}

/** One `read_json` cannot be asked for both `id` and `ID`. */
function apartByCase(keys: readonly string[]): string[][] {
  const groups: Map<string, string>[] = [];
  for (const key of keys) {
    const group = groups.find((taken) => !taken.has(key.toLowerCase()));
    if (group) group.set(key.toLowerCase(), key);
    else groups.push(new Map([[key.toLowerCase(), key]]));
  }
  return groups.map((group) => [...group.values()]);
}
