// The checks that compare the tables of one reader. They run inside its commit, so a failure keeps all its tables as they were.
import type { Change, Staged } from "@segmentstream/warehouse";
import { WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import type { CheckDefinition } from "../../define/definitions.js";
import { checkedVersions } from "../../plan/checks/checked-versions.js";
import { outsidersOf } from "../../plan/checks/cyclic-checks.js";
import { namesOf } from "../../plan/steps/step.js";
import type { CheckResult } from "../record/run-types.js";
import type { StepContext } from "../step/step-context.js";
import { noteVerdicts } from "./check-published.js";
import { judgeCheck } from "./judge-check.js";
import { CORRECT_IT, report, requirePassed } from "./run-checks.js";

const tablesOf = ({ on, inputs }: CheckDefinition): string[] => [on, ...inputs];

/** Those that can refuse a commit of a step. One that only warns is left to its own step. */
export const jointChecksOf = ({ project, step }: StepContext): CheckDefinition[] =>
  project.graph.jointChecks.filter(
    (check) => !check.warnOnly && tablesOf(check).some((name) => namesOf(step).includes(name)),
  );

/** The checks of one commit. */
export class JointChecks {
  readonly #checks: readonly CheckDefinition[];
  readonly #staged = new Map<string, string>();

  constructor(
    context: StepContext,
    /** The tables that it changes, in order. */
    private readonly changed: readonly string[],
    /** In whose project a table has its newest columns. */
    private readonly contextOf: (table: string) => StepContext,
  ) {
    const { project, published } = context;
    // With a table that has never loaded there is nothing to compare yet.
    const canRead = (check: CheckDefinition, name: string) =>
      changed.includes(name) || published.schemaOf(name) || outsidersOf(project.graph, check).includes(name);
    this.#checks = jointChecksOf(context).filter(
      (check) =>
        tablesOf(check).some((name) => changed.includes(name)) && tablesOf(check).every((name) => canRead(check, name)),
    );
  }

  /** The same change, whose new rows it is shown. Those of the last have it run all the checks. */
  guarding(change: Change): Change {
    const verify = async (staged: Staged) => {
      const verified = await change.verify?.(staged);
      await this.#verify(change.asset, staged);
      return verified;
    };
    return { ...change, verify };
  }

  async #verify(table: string, { sql, query }: Staged): Promise<void> {
    this.#staged.set(table, sql);
    if (table !== this.changed.at(-1)) return;
    const results: CheckResult[] = [];
    for (const check of this.#checks) {
      const context = this.contextOf(check.on);
      const tables = new Map(tablesOf(check).map((name) => [name, this.contextOf(name).project.graph.table(name)]));
      const staged = new Map(tablesOf(check).map((name) => [name, this.#rowsOf(name)]));
      const rows = { sql: this.#rowsOf(check.on), keys: undefined, staged, query };
      results.push(report(await judgeCheck(context.project.with({ tables }), check, rows), context));
    }
    requirePassed(results, () => `${CORRECT_IT} None of the reader's tables was changed.`);
  }

  /** Once the commit is made, so that the checks' own steps need not run them again. */
  notePassed(): void {
    for (const check of this.#staged.has(this.changed.at(-1) as string) ? this.#checks : []) {
      const context = this.contextOf(check.on);
      const version = checkedVersions(context.freshness, check)(WHOLE_TABLE);
      if (version !== undefined) noteVerdicts(check, new Map([[WHOLE_TABLE, version]]), new Set(), context);
    }
  }

  #rowsOf(name: string): string {
    const { project } = this.contextOf(name);
    const table = project.graph.table(name);
    const [staged, columns] = [this.#staged.get(name), Object.keys(table.schema).map(project.dialect.identifier)];
    return staged ? `select ${columns.join(", ")} from (${staged}) as _ss_staged` : project.selectFrom(table);
  }
}
