// Which of a database's tables a reader of several takes.
import { fitsPattern } from "@segmentstream/core/internal";
import { didYouMean, listNames, PipelineError, preview } from "@segmentstream/errors";
import { isName, type Rule } from "../options/rules.js";

export interface TableChoice {
  /** Names such as `public.orders`, in which `*` stands for any text. One without a point is in the default schema. */
  readonly tables?: readonly string[];
  /** Those to leave out, written in the same way. */
  readonly exclude?: readonly string[];
}

export interface QualifiedName {
  readonly schema: string;
  readonly name: string;
}

const isPatterns = (value: unknown): value is string[] => Array.isArray(value) && value.every(isName);

export const CHOICE_RULES: Record<keyof TableChoice, Rule> = {
  tables: [(value) => isPatterns(value) && value.length > 0, 'a list of names or patterns, such as ["public.*"]'],
  exclude: [isPatterns, 'a list of names or patterns, such as ["public.audit_*"]'],
};

export const idOf = ({ schema, name }: QualifiedName): string => `${schema}.${name}`;

export const fitsTable = (table: QualifiedName, pattern: string, defaultSchema: string): boolean =>
  fitsPattern(idOf(table), pattern.includes(".") ? pattern : `${defaultSchema}.${pattern}`);

export function isChosen(table: QualifiedName, choice: TableChoice, defaultSchema: string): boolean {
  const { tables = ["*"], exclude = [] } = choice;
  const fits = (pattern: string) => fitsTable(table, pattern, defaultSchema);
  return tables.some(fits) && !exclude.some(fits);
}

/** Throws for an entry of `tables` that matches nothing, which is far more often a slip than meant. */
export function chooseTables<Table extends QualifiedName>(
  all: readonly Table[],
  { tables = ["*"], exclude = [] }: TableChoice,
  defaultSchema: string,
): Table[] {
  const isMatched = (pattern: string) => all.some((table) => fitsTable(table, pattern, defaultSchema));
  const unmatched = tables.find((pattern) => !isMatched(pattern));
  if (unmatched !== undefined) {
    const ids = all.map(idOf);
    throw new PipelineError({
      code: "unknown_table",
      subject: { table: unmatched },
      message: `No table matches ${preview(unmatched)}.${didYouMean(unmatched, [...ids, ...all.map(({ name }) => name)])}`,
      remedy:
        ids.length > 0 ? `Its tables are ${listNames(ids)}.` : "Check the database's name, and what its user may read.",
    });
  }
  const chosen = all.filter((table) => isChosen(table, { tables, exclude }, defaultSchema));
  // An excluded table may be gone, or hidden from the user. So only an entry that looks like a slip is refused.
  for (const entry of exclude.filter((pattern) => !pattern.includes("*"))) {
    const spellings = chosen.map((table) => (entry.includes(".") ? idOf(table) : table.name));
    const meant = spellings.find((name) => isSlip(entry.toLowerCase(), name.toLowerCase()));
    if (meant === undefined || isMatched(entry)) continue;
    throw new PipelineError({
      code: "unknown_table",
      subject: { table: entry },
      message: `The entry ${preview(entry)} of exclude matches no table. Did you mean ${preview(meant)}?`,
      remedy: `Correct it, or remove it. To exclude a table that is not always there, write ${preview(`${entry}*`)}.`,
    });
  }
  return chosen;
}

/** Whether two names differ by one character, or by two that have changed places. Tables that differ by a number are a series. */
function isSlip(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  if (/\d/.test(a.charAt(at) + b.charAt(at))) return false;
  const [x, y] = [a.slice(at), b.slice(at)];
  const swapped = x.charAt(1) + x.charAt(0) + x.slice(2);
  return [x, x.slice(1)].some((rest) => rest === y || rest === y.slice(1)) || swapped === y;
}
