import { PipelineError, plural, preview } from "@segmentstream/errors";
import { describeKeys } from "@segmentstream/partitions/internal";
import type { Staged } from "@segmentstream/warehouse";
import { type CheckDefinition, labelOf, type TableDefinition } from "../../define/definitions.js";
import { inContext } from "../../errors.js";
import { OCCURRENCES, violationsSql } from "../../plan/check-sql.js";
import { daysOf } from "../../plan/tables.js";
import type { CheckResult } from "../record/run-types.js";
import type { StepContext } from "./step-context.js";

type Rows = Pick<Staged, "sql" | "query">;

const EXAMPLES = 5;

interface Finding {
  readonly violations: number;
  readonly message: string;
}

/** Runs all of an asset's checks, so that one failure does not hide the next, and throws if any that blocks fails. */
export async function runChecks(table: TableDefinition, staged: Rows, context: StepContext): Promise<void> {
  const { project, log, tally } = context;
  const failed: CheckResult[] = [];
  for (const check of project.graph.checksOn(table.name)) {
    const { name, warnOnly } = check;
    const finding = await judge(table, check, staged, context).catch((error: unknown) => {
      throw PipelineError.is(error) ? inContext(error, labelOf(check), { check: name }) : error;
    });
    const result: CheckResult = finding
      ? { name, status: warnOnly ? "warned" : "failed", ...finding }
      : { name, status: "passed", violations: 0 };
    // A step of several commits checks each, and reports the latest finding.
    const earlier = tally.checks.findIndex((other) => other.name === name);
    const isRepeated = tally.checks[earlier]?.message === finding?.message;
    if (earlier < 0) tally.checks.push(result);
    else if (finding) tally.checks[earlier] = result;
    if (finding && !warnOnly) failed.push(result);
    else if (finding && !isRepeated) log.warn(`${labelOf(check)} warns: ${finding.message}`);
  }
  if (failed.length === 0) return;
  throw new PipelineError({
    code: "check_failed",
    subject: { check: failed[0]?.name, ...(failed[0]?.days && { partition: failed[0].days[0]?.key }) },
    message: failed.map(({ name, message }) => `Check "${name}" failed: ${message}`).join(" "),
    remedy: `Correct the data or the check, or make the check warnOnly(). The table was not changed.${(context.keys?.length ?? 0) > 1 ? " A batch publishes together: --day builds its other days." : ""}`,
  });
}

/** A daily asset is judged a day at a time, so that the size of a batch does not change the verdict. */
async function judge(
  table: TableDefinition,
  check: CheckDefinition,
  staged: Rows,
  context: StepContext,
): Promise<(Finding & Pick<CheckResult, "days">) | undefined> {
  const { project, keys } = context;
  const { body: rule } = check;
  if (!keys) return evaluate(check, staged, context);
  const days: (Finding & { key: string })[] = [];

  if (rule.kind === "rowCount") {
    const index = project.dialect.dayIndex(daysOf(table, keys));
    const found = await staged.query(
      `select ${index} as _ss_day, count(*) as ${OCCURRENCES} from (${staged.sql}) as _ss_checked group by 1`,
    );
    const counts = new Map(found.map((row) => [Number(row._ss_day), Number(row[OCCURRENCES])]));
    for (const [at, key] of keys.entries())
      days.push(
        ...[countFinding(rule, counts.get(at) ?? 0)].flatMap((finding) => (finding ? { key, ...finding } : [])),
      );
  } else {
    // One query clears all the days, unless the rule relates rows to each other in a way that other days could satisfy.
    const isPerDay = rule.kind === "violations" || (rule.kind === "references" && rule.asset === check.on);
    const isClear = !isPerDay && keys.length > 1 && !(await evaluate(check, staged, context));
    for (const key of isClear ? [] : keys) {
      const sql = `select * from (${staged.sql}) as _ss_day where ${project.dialect.inDays(daysOf(table, [key]))}`;
      const finding = await evaluate(check, keys.length > 1 ? { ...staged, sql } : staged, { ...context, keys: [key] });
      if (finding) days.push({ key, ...finding });
    }
  }
  const [first, ...more] = days;
  if (!first) return undefined;
  const others = more.length > 0 ? ` Also on ${describeKeys(more.map(({ key }) => key))}.` : "";
  return {
    violations: days.reduce((sum, day) => sum + day.violations, 0),
    message: `on ${first.key}, ${first.message}${others}`,
    days,
  };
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

async function evaluate(
  check: CheckDefinition,
  staged: Rows,
  { project, keys }: StepContext,
): Promise<Finding | undefined> {
  const { graph } = project;
  const { body: rule, on } = check;
  // A reference may be to a row of any day.
  const isSameDays = (name: string) =>
    rule.kind === "violations" &&
    graph.edgesOf(graph.asset(on)).some((edge) => edge.role === "check" && edge.asset === name && edge.byKey);
  const others = check.inputs.filter((name) => name !== on);
  const inputs = [
    {
      name: on,
      sql: `select ${Object.keys(graph.table(on).schema).map(project.dialect.identifier).join(", ")} from (${staged.sql}) as _ss_staged`,
    },
    ...others.map((name) => ({
      name,
      sql: project.selectFrom(graph.table(name), isSameDays(name) ? keys : undefined),
    })),
  ];
  const sql = project.dialect.withInputs(inputs, violationsSql(project, check));
  if (rule.kind === "rowCount") return countFinding(rule, Number((await staged.query(sql))[0]?.[OCCURRENCES]));

  const total = rule.kind === "accepted" || rule.kind === "references" ? `sum(${OCCURRENCES})` : "count(*)";
  const order = rule.kind === "violations" ? "" : `order by ${OCCURRENCES} desc, 2`;
  const rows = await staged.query(
    `select ${total} over () as _ss_total, _ss_found.* from (${sql}) as _ss_found ${order} limit ${EXAMPLES}`,
  );
  if (rows.length === 0) return undefined;
  const violations = Number(rows[0]?._ss_total);
  const examples = rows.map(({ _ss_total, [OCCURRENCES]: count, ...row }) => {
    const values = Object.entries(row).map(([column, value]) => `${column} = ${preview(value)}`);
    return values.join(", ") + (count === undefined ? "" : ` (${plural(Number(count), "row")})`);
  });
  return { violations, message: `${summary(check, violations)}, such as ${examples.join("; ")}.` };
}

function summary({ body: rule }: CheckDefinition, violations: number): string {
  if (rule.kind === "unique") return plural(violations, "repeated key");
  if (rule.kind === "accepted") return `${plural(violations, "row")} with a value that is not accepted`;
  if (rule.kind === "references") return `${plural(violations, "row")} with no match in ${rule.asset}.${rule.key}`;
  return plural(violations, "violation");
}
