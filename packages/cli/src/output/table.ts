import { oneLine } from "@segmentstream/errors/internal";

// A longer cell is shown whole, but does not widen every other row.
const MAX_PADDED_WIDTH = 60;

const AMOUNT = /^(|NULL|NaN|-?Infinity|-?\d[\d,.]*(e[+-]\d+)?( ms| s| min \d+ s| h \d+ min)?)$/;

/** Lines of aligned columns, with amounts to the right. Nothing is cut short. */
export async function table(header: readonly string[], rows: readonly (readonly string[])[]): Promise<string[]> {
  const [titles = [], ...body] = [header, ...rows].map((row) => row.map(oneLine));
  const isAscii = (row: readonly string[]) => row.every((cell) => /^[ -~]*$/.test(cell));
  const widthOf: (cell: string) => number =
    isAscii(titles) && body.every(isAscii) ? (cell) => cell.length : (await import("string-width")).default;

  const columns = titles.map((title, index) => {
    const cells = body.map((row) => row[index] ?? "");
    const widest = cells.reduce((most, cell) => Math.max(most, widthOf(cell)), widthOf(title));
    const isAmount = cells.some((cell) => /\d/.test(cell)) && cells.every((cell) => AMOUNT.test(cell));
    return { width: Math.min(widest, MAX_PADDED_WIDTH), isAmount };
  });

  function line(row: readonly string[]): string {
    const cells = columns.map(({ width, isAmount }, index) => {
      const cell = row[index] ?? "";
      const padding = " ".repeat(Math.max(0, width - widthOf(cell)));
      return isAmount ? padding + cell : cell + padding;
    });
    return cells.join("  ").trimEnd();
  }

  return [line(titles), columns.map(({ width }) => "-".repeat(width)).join("  "), ...body.map(line)];
}
