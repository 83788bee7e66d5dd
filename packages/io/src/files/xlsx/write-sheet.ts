// A sheet is read as the CSV file that it would be saved as, so that titles, headers and totals follow the same rules.
import { writeFile } from "node:fs/promises";
import { fileError } from "../file-error.js";
import type { FromFilesOptions } from "../options.js";
import { readsIso } from "../values/dates.js";
import { decimalMark } from "../values/marks.js";
import type { Allowance } from "../zip/allowance.js";
import { CellSpeller, type Hindsight } from "./cell-speller.js";
import { CsvText } from "./csv-text.js";
import { fillMerged } from "./fill-merged.js";
import { Sheet } from "./sheet.js";
import { type Merge, type SheetRow, sheetRows } from "./sheet-rows.js";
import { SumRows } from "./sum-rows.js";
import type { Workbook, Worksheet } from "./workbook.js";

/** What only a sheet's end tells. */
interface Outline extends Hindsight {
  readonly width: number;
  readonly merges: readonly Merge[];
}

/** Most sheets take one pass. One whose end shows that its beginning was written wrongly takes a second. */
export async function writeSheet(
  workbook: Workbook,
  worksheet: Worksheet,
  path: string,
  { options, allowance }: { readonly options: FromFilesOptions; readonly allowance: Allowance },
): Promise<Sheet> {
  const lookups = await workbook.lookups();
  async function pass(known?: Outline): Promise<Sheet> {
    const speller = new CellSpeller(workbook, lookups, options, known);
    const csv = new CsvText(options.delimiter ?? ",", known?.width ?? 0, allowance);
    const merges: Merge[] = [];
    const sums = new SumRows();
    const all = sheetRows(workbook, worksheet, speller.spell, merges, sums);
    const rows = options.totals === "skip" ? without(all, sums.numbers) : all;
    await writeFile(path, csv.of(known && options.fillMerged ? fillMerged(rows, known.merges) : rows));
    if (speller.hasDates) requireIsoDates(workbook, options);
    const [distrustsZeros, serials] = [speller.hasOnlyPlaceholders, speller.serials.ranges];
    if (!known && (csv.isRagged || distrustsZeros || serials.size > 0 || (options.fillMerged && merges.length > 0)))
      return pass({ width: csv.width, merges, distrustsZeros, serials });
    const hint = { decimal: decimalMark(options), errors: [...speller.errors].sort() };
    return new Sheet(worksheet.name, hint, csv.jumps, merges, speller.currencies, [...sums.numbers]);
  }
  return pass();
}

async function* without(pages: AsyncIterable<SheetRow[]>, numbers: ReadonlySet<number>): AsyncGenerator<SheetRow[]> {
  for await (const rows of pages) yield rows.filter(({ number }) => !numbers.has(number));
}

function requireIsoDates({ archive }: Workbook, options: FromFilesOptions): void {
  const option = (["dateFormat", "timestampFormat"] as const).find((name) => !readsIso(options[name]));
  if (option === undefined) return;
  throw fileError(archive.file, {
    code: "invalid_option",
    what: `it has date cells, whose days and months ${options[option]} would swap.`,
    remedy: "Drop the format. Only dates that are stored as text need one.",
    option,
  });
}
