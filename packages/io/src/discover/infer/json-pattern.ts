// A pattern of the JSON records that would teach a survey nothing. No text matches two of any choices, or a mismatch late
// in a record would try every combination of them.
import { JSON_CHARACTERS, literalPattern } from "../../files/text/strings.js";
import type { RecordsPattern } from "./familiar-records.js";
import type { KeyOrders } from "./key-orders.js";
import { anyOf } from "./patterns.js";
import type { Summary } from "./summary.js";

/** A longer one takes longer to compile than most files take to parse. */
const LONGEST_PATTERN = 200_000;
const MATCHED_DEPTH = 6;

const GAP = "[ \\t\\r\\n]*";
const STRING = `"${JSON_CHARACTERS}"`;
const SCALAR = String.raw`${STRING}|[\w.+-]+`;
const UNNESTED = String.raw`[^"[\]{}]*`;
const nested = (depth: number): string =>
  String.raw`[[{]${UNNESTED}(?:(?:${STRING}${depth > 1 ? `|${nested(depth - 1)}` : ""})${UNNESTED})*[\]}]`;
const ANY_VALUE = anyOf([SCALAR, nested(MATCHED_DEPTH)]);

interface Objects {
  readonly keyOrders: KeyOrders;
  readonly fields: ReadonlyMap<string, Summary> | undefined;
}

export function jsonPattern(records: Objects): RecordsPattern | undefined {
  let missesLongFractions = false;

  function valuePattern(summary: Summary): string {
    const { known, numberForms, items, others } = summary;
    if (summary.isSettled) return known && !/json|struct|array/.test(known.kind) ? anyOf([SCALAR]) : ANY_VALUE;
    missesLongFractions ||= numberForms.missesLongFractions;
    const texts = summary.takesAnyText ? [] : summary.textForms.patterns('"');
    const choices = [
      summary.takesAnyText ? STRING : texts.length > 0 && `"${anyOf(texts)}"`,
      numberForms.pattern,
      others.size > 0 && "true|false",
      items && listOf("\\[", valuePattern(items), "\\]"),
      objectPattern(summary),
      "null",
    ];
    return anyOf(choices.filter((choice) => typeof choice === "string"));
  }

  function objectPattern({ keyOrders, fields }: Objects): string | undefined {
    if (!fields) return undefined;
    const members = new Map(
      [...fields].map(([key, field]) => [key, `${keyPattern(key)}${GAP}:${GAP}${valuePattern(field)}`]),
    );
    const orders = keyOrders.all?.map((keys) => keys.map((key) => members.get(key) + GAP).join(`,${GAP}`));
    const pattern = orders ? `\\{${GAP}${anyOf(orders)}\\}` : listOf("\\{", anyOf([...members.values()]), "\\}");
    return pattern.length > LONGEST_PATTERN ? "(?!)" : pattern;
  }

  const record = objectPattern(records);
  return record ? { run: new RegExp(`(?:${record}${GAP}){0,256}`, "y"), missesLongFractions } : undefined;
}

const listOf = (opener: string, item: string, closer: string): string =>
  `${opener}${GAP}(?:${item}${GAP}(?:,${GAP}|(?=${closer})))*${closer}`;

/** Some programs escape all that is not ASCII. */
export function keyPattern(key: string): string {
  const plain = JSON.stringify(key);
  const escaped = plain.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return anyOf([...new Set([plain, escaped])].map(literalPattern));
}
