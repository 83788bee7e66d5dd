import { nearestName } from "@segmentstream/errors/internal";
import { PagingProblem } from "./paging-problem.js";
import { type Field, fieldsOf, plain, TOTAL } from "./signs-of-more.js";
import type { Page } from "./strategies.js";
import { valueAt } from "./value-at.js";

/** A dotted path in an answer, or one of its headers. */
export type CountPlace = string | { readonly header: string };

const NAMES = {
  total: [TOTAL, /^(total(elements|hits|number|rows)|(item|record|result|row)s?count)$/],
  totalPages: [/^(totalpages?(count)?|pages?count|(num|nb|numberof)?pages|lastpage)$/],
};
/** These say where a page is, however like a count of pages they are spelt. */
const POSITION = /^(page|perpage)$/;

const isCount = (value: unknown): boolean => /^\d+$/.test(String(value));

const foundAt = ({ body, headers }: Page, where: CountPlace): unknown =>
  typeof where === "string" ? valueAt(body, where) : headers[where.header.toLowerCase()];

export function countAt(page: Page, where: CountPlace | undefined): number | undefined {
  const found = where === undefined ? undefined : foundAt(page, where);
  return isCount(found) ? Number(found) : undefined;
}

/** A misspelt count would check nothing. So a first answer that lacks it must have nothing like it. */
export function checkCountPlace(page: Page, option: keyof typeof NAMES, where: CountPlace | undefined): void {
  if (page.number > 1 || where === undefined) return;
  const found = foundAt(page, where);
  if (found === null || isCount(found)) return;

  const declared = typeof where === "string" ? where : where.header;
  const name = typeof where === "string" ? plain(where.split(".").at(-1) ?? "") : headerName(declared);
  const fields = typeof where === "string" ? fieldsOf(page.body) : headerFields(page);
  const counts = fields.filter((field) => isCount(field.value) && !POSITION.test(field.name));
  const names = counts.map((field) => field.name);
  const spelt = names.includes(name) ? name : nearestName(name, names);
  const near =
    counts.find((field) => field.name === spelt) ??
    counts.find((field) => NAMES[option].some((pattern) => pattern.test(field.name))) ??
    // These may also count only this page's records.
    counts.find(
      (field) =>
        option === "total" &&
        (field.name === "count" || field.path === `${declared}.value`) &&
        Number(field.value) > page.records.length,
    );
  // An API may leave its count out of an empty list.
  if (!near || (page.records.length === 0 && Number(near.value) <= (option === "total" ? 0 : 1))) return;
  const place = typeof where === "string" ? `"${near.path}"` : `{ header: "${near.path}" }`;
  throw new PagingProblem(
    `the answer has no count at "${declared}", but it has "${near.path}"`,
    `Give paginate { ${option}: ${place} }. If that counts something else, drop ${option}.`,
  );
}

const headerName = (header: string): string => plain(header.replace(/^x-(pagination-)?/i, ""));

const headerFields = ({ headers }: Page): Field[] =>
  Object.entries(headers).map(([path, value]) => ({ path, name: headerName(path), parent: "", value }));
