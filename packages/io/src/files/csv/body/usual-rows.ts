import type { FromFilesOptions } from "../../options.js";
import { literalPattern } from "../../text/strings.js";
import type { HeadRow } from "../header/head.js";
import { COMMENT_START } from "../rows/row-kinds.js";
import { type RowPattern, rowPattern, tidyCell } from "../rows/row-pattern.js";
import { anyCase, LABEL_CELLS, LABEL_END, LABEL_START } from "../totals/total-labels.js";
import type { ColumnKinds } from "./column-kinds.js";

const LETTER = "[A-Za-z\\u00c0-\\u1fff\\u3040-\\ud7ff]";
/** Stands for any text, in a cell that must have one. */
export const FILLED = "filled";

/**
 * Of tidy rows that are surely data: no comment, header or total. `values` has a pattern for each cell that may not
 * hold just anything, or `FILLED`.
 */
export function usualRow(
  header: HeadRow,
  values: readonly (string | undefined)[],
  { totals }: FromFilesOptions,
  kinds?: ColumnKinds,
): RowPattern {
  const { names, delimiter } = header;
  const [any, mark] = [tidyCell(delimiter), literalPattern(delimiter)];
  const unlabelled =
    totals === "keep" ? any : `(?!${LABEL_START}|" *${LABEL_START})${any}(?<!${LABEL_END}|${LABEL_END}")`;
  // The header of another table has a word where this one has values.
  const valued = names.findIndex((_, at) => kinds?.hasValues(at));
  const cells = names.map((name, at) => {
    const text = (at === valued ? `(?!"?${LETTER})` : "") + (at < LABEL_CELLS || name === "" ? unlabelled : any);
    return values[at] === FILLED ? `(?![${mark}\r\n])${text}` : (values[at] ?? text);
  });
  const firstName = literalPattern((names.find(Boolean) ?? "").replaceAll('"', '""'));
  return rowPattern(header, cells, `\ufeff|"?${COMMENT_START}|[" ${mark}]*${anyCase(firstName)}[" ]*[${mark}\r\n]`);
}
