import { PipelineError, plural, preview } from "@segmentstream/errors";
import type { Staged, WarehouseHandle } from "@segmentstream/warehouse";
import { type CheckDefinition, labelOf, type TableDefinition } from "../../define/definitions.js";
import { inContext } from "../../errors.js";
import { type CheckedSql, OCCURRENCES, violationsSql, withCheckInputs } from "../../plan/checks/check-sql.js";
import { inPartitions, rangeOf } from "../../plan/partitions.js";
import type { Project } from "../../plan/project.js";
import { collect } from "../read-table.js";
import type { CheckResult } from "../record/run-types.js";

/** The rows to check: of these consecutive partitions, or a whole table. */
export type CheckedRows = CheckedSql & Pick<Staged, "query">;

const [EXAMPLES, EXAMPLE_WIDTH] = [5, 100];

interface Finding {
  readonly violations: number;
  readonly message: string;
}

type KeyFinding = Finding & { readonly key: string };

export const publishedRows = (
  { project, handle, signal }: { project: Project; handle: WarehouseHandle; signal: AbortSignal | undefined },
  table: TableDefinition,
  keys: readonly string[] | undefined,
): CheckedRows => ({
  keys,
  sql: project.selectFrom(table, keys),
  query: (sql) => collect(handle.query(sql, { signal })),
});

/** Throws if the check's SQL cannot run. */
export async function judgeCheck(project: Project, check: CheckDefinition, rows: CheckedRows): Promise<CheckResult> {
  try {
    if (rows.keys) return resultOfKeys(project, check, await judgeKeys(project, check, rows, rows.keys));
    return resultOf(check, await evaluate(project, check, rows));
  } catch (error) {
    throw PipelineError.is(error) ? inContext(error, labelOf(check), { check: check.name }) : error;
  }
}

/** One result for the batches of a table's partitions. */
export async function judgeBatches(
  project: Project,
  check: CheckDefinition,
  batches: readonly CheckedRows[],
): Promise<CheckResult> {
  const found: KeyFinding[] = [];
  for (const rows of batches) {
    const result = await judgeCheck(project, check, rows);
    if (!rows.keys) return result;
    found.push(...(result.days ?? []));
  }
  return resultOfKeys(project, check, found);
}

const resultOf = ({ name, warnOnly }: CheckDefinition, finding: Finding | undefined): CheckResult =>
  finding ? { name, status: warnOnly ? "warned" : "failed", ...finding } : { name, status: "passed", violations: 0 };

function resultOfKeys({ graph }: Project, check: CheckDefinition, days: readonly KeyFinding[]): CheckResult {
  const [first, ...more] = days;
  if (!first) return resultOf(check, undefined);
  const others =
    more.length > 0
      ? `\n  Also on ${graph.describeKeys(
          graph.asset(check.on),
          more.map(({ key }) => key),
          3,
        )}.`
      : "";
  const violations = days.reduce((sum, each) => sum + each.violations, 0);
  return { ...resultOf(check, { violations, message: `on ${first.key}, ${first.message}${others}` }), days };
}

/** Each partition is judged on its own, so that the size of a batch does not change the verdict. */
async function judgeKeys(
  project: Project,
  check: CheckDefinition,
  rows: CheckedRows,
  keys: readonly string[],
): Promise<KeyFinding[]> {
  const { body: rule } = check;
  const table = project.graph.table(check.on);
  if (rule.kind === "rowCount") {
    const index = project.dialect.partitionIndex(rangeOf(table, keys));
    const found = await rows.query(
      `select ${index} as _ss_partition, count(*) as ${OCCURRENCES} from (${rows.sql}) as _ss_checked group by 1`,
    );
    const counts = new Map(found.map((row) => [Number(row._ss_partition), Number(row[OCCURRENCES])]));
    return keys.flatMap((key, at) => {
      const finding = countFinding(rule, counts.get(at) ?? 0);
      return finding ? { key, ...finding } : [];
    });
  }
  // One query clears all the partitions, unless the rule relates rows to each other in a way that other partitions could satisfy.
  const isPerKey = rule.kind === "violations" || (rule.kind === "references" && rule.asset === check.on);
  if (!isPerKey && keys.length > 1 && !(await evaluate(project, check, rows))) return [];
  const found: KeyFinding[] = [];
  for (const key of keys) {
    const sql = `select * from (${rows.sql}) as _ss_partition where ${inPartitions(project.dialect, table, [key])}`;
    const finding = await evaluate(project, check, keys.length > 1 ? { ...rows, sql, keys: [key] } : rows);
    if (finding) found.push({ key, ...finding });
  }
  return found;
}

function countFinding(
  { min = 0, max = Number.POSITIVE_INFINITY }: { min?: number; max?: number },
  count: number,
): Finding | undefined {
  if (count >= min && count <= max) return undefined;
  return {
    violations: 1,
    message: `${plural(count, "row")}, but ${count < min ? `at least ${min}` : `at most ${max}`} expected.`,
  };
}

async function evaluate(project: Project, check: CheckDefinition, checked: CheckedRows): Promise<Finding | undefined> {
  const { body: rule } = check;
  const sql = withCheckInputs(project, check, checked, violationsSql(project, check));
  if (rule.kind === "rowCount") return countFinding(rule, Number((await checked.query(sql))[0]?.[OCCURRENCES]));

  const total = rule.kind === "accepted" || rule.kind === "references" ? `sum(${OCCURRENCES})` : "count(*)";
  const order = rule.kind === "violations" ? "" : `order by ${OCCURRENCES} desc, 2`;
  const rows = await checked.query(
    `select ${total} over () as _ss_total, _ss_found.* from (${sql}) as _ss_found ${order} limit ${EXAMPLES}`,
  );
  if (rows.length === 0) return undefined;
  const violations = Number(rows[0]?._ss_total);
  const examples = rows.map(exampleOf);
  const listed = examples.length === 1 ? ` ${examples[0]}.` : `:${examples.map((line) => `\n  ${line}`).join("")}`;
  return { violations, message: `${summary(check, violations)}, such as${listed}` };
}

/** As many of a row's columns as fit on a line. */
function exampleOf({ _ss_total, [OCCURRENCES]: count, ...row }: Record<string, unknown>): string {
  const values = Object.entries(row).map(([column, value]) => `${column} = ${preview(value)}`);
  let shown = values.length;
  while (shown > 1 && values.slice(0, shown).join(", ").length > EXAMPLE_WIDTH) shown--;
  const rest = shown < values.length ? ` and ${plural(values.length - shown, "more column")}` : "";
  return values.slice(0, shown).join(", ") + rest + (count === undefined ? "" : ` (${plural(Number(count), "row")})`);
}

function summary({ body: rule }: CheckDefinition, violations: number): string {
  if (rule.kind === "unique") return plural(violations, "repeated key");
  if (rule.kind === "accepted") return `${plural(violations, "row")} with a value that is not accepted`;
  if (rule.kind === "references") return `${plural(violations, "row")} with no match in ${rule.asset}.${rule.key}`;
  return plural(violations, "violation");
}
