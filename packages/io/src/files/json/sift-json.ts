import { statSync } from "node:fs";
import { t } from "@segmentstream/schema";
import { MAX_JSON_DEPTH, preview } from "@segmentstream/schema/internal";
import type { FileRecord } from "../letters/letter.js";
import { type Syntax, siftText, type Verdict } from "../letters/sift-text.js";
import type { LocalFile } from "../local-file.js";
import { headersOf, loosely } from "../match-columns.js";
import type { Reading } from "../reading.js";
import { pathsSql } from "../scan.js";
import { fromBytes } from "../text/bytes.js";
import { Text } from "../text/read-text.js";
import { isTooDeep } from "../values/json-text.js";
import { type Framing, type JsonInput, jsonInput, jsonSettings } from "./json-input.js";
import { jsonItems, jsonLines } from "./json-records.js";
import { unwrap } from "./unwrap.js";

/**
 * Readies a copy of a JSON file's well-formed records, a line each. Only in JSON Lines may one be broken: elsewhere
 * nothing tells where it ends.
 */
export async function siftJson(file: LocalFile, usual: Framing, reading: Reading): Promise<JsonInput> {
  const text = new Text(file, reading);
  const path = reading.options.records?.split(".");
  const whole = !path && (await hasLines(text, usual)) ? undefined : await validDocuments(file, usual, reading);
  const route = [...(whole?.framing === "array" ? [null] : []), ...(path ? [...path, null] : [])];
  const syntax: Syntax = {
    hint: { format: whole ? "json" : "jsonl" },
    records: () => (whole ? jsonItems(text, route) : jsonLines(text)),
    judge: (records) => judge(records, reading),
  };
  const copy = await siftText(text, syntax, reading);
  const copied = { ...file, path: copy.path, size: statSync(copy.path).size };
  return { ...(await jsonInput(copied, "newline_delimited", reading, { isCopy: true })), file, sifted: copy.sifted };
}

/** A file that is said to have a record a line may be one array instead, or have an array for its first record. */
async function hasLines(text: Text, usual: Framing): Promise<boolean> {
  if (usual !== "newline_delimited") return false;
  for await (const block of text.blocks()) {
    const start = block.toString("latin1").trimStart();
    if (start !== "") return !start.startsWith("[") || /^.*\][ \t]*[\r\n]\s*[^\s,\]}]/.test(start);
  }
  return true;
}

async function validDocuments(file: LocalFile, usual: Framing, reading: Reading): Promise<JsonInput> {
  const input = await jsonInput(file, usual, reading);
  const { records } = reading.options;
  if (records !== undefined) await unwrap(input, records, reading);
  else {
    const sql = `select count(json) from read_json_objects(${pathsSql([input])}, ${jsonSettings(input.framing)})`;
    await (await reading.engine()).all(sql).catch(reading.failing(input.parseError));
  }
  return input;
}

/** DuckDB judges, since it is DuckDB that must parse them. */
async function judge(records: readonly FileRecord[], reading: Reading): Promise<Verdict[]> {
  const verdicts: Verdict[] = records.map(({ raw }) => `${raw.replace(/[\r\n]/g, " ")}\n`);
  if (records.length === 0) return verdicts;
  const engine = await reading.engine();
  await engine.load("records", { index: t.int32(), json: t.string() }, [
    records.map(({ raw }, index) => ({ index, json: raw })),
  ]);
  const flaw = `case when not json_valid(json) then 'the line is not valid JSON.'
    when ${isTooDeep("json")} then 'the record is nested more than ${MAX_JSON_DEPTH} levels deep.'
    when ${!reading.raw} and not regexp_matches(json, '^\\s*(\\{|null)') then 'the record is not an object.' end`;
  const judged = `select index, ${flaw} as reason, try(json_keys(json)) as keys from records`;
  const flawed = await engine.all(`from (${judged}) where reason is not null or len(keys) > list_unique(keys)`);
  for (const row of flawed as { index: number; reason: string | null; keys: string[] }[]) {
    const reason = row.reason ?? repeatedField(row.keys.map(fromBytes), reading);
    if (reason) verdicts[row.index] = { reason };
  }
  return verdicts;
}

/** A field that is never read may repeat. */
function repeatedField(keys: readonly string[], reading: Reading): string | undefined {
  if (reading.raw) return undefined;
  const wanted = headersOf(reading).map(loosely);
  const isRead = (key: string) =>
    wanted.some((name) => (reading.options.flatten ? name.startsWith(key) : name === key));
  const twice = keys.find((key, index) => isRead(loosely(key)) && keys.indexOf(key) !== index);
  return twice === undefined ? undefined : `the record has the field ${preview(twice)} twice.`;
}
