// A field that a schema lacks is news in the run that first sees it, and is then listed by `status`.
import { didYouMean, listNames, PipelineError, preview, redact } from "@segmentstream/errors";
import { redactTokens } from "@segmentstream/errors/internal";
import { NO_PROVENANCE } from "@segmentstream/warehouse/internal";
import type { SourceDefinition } from "../../define/definitions.js";
import { driftWorkOf, readUndeclaredFields } from "../../plan/freshness/drift.js";
import { noteDrift, type StepContext } from "../step/step-context.js";

/** Those after the first few share one line. Keys that are really data, such as ids, would otherwise grow without end. */
const [MOST_ON_OWN_LINES, MOST_KEPT, LONGEST_NAME] = [50, 1000, 200];

/** What a run's steps share of one source's undeclared fields. */
export interface KnownFields {
  /** Those in the ledger. */
  readonly noted: Set<string>;
  /** Those in this run's log. */
  readonly logged: Set<string>;
}

export class UndeclaredFields {
  readonly #seen = new Set<string>();

  constructor(
    private readonly source: SourceDefinition,
    private readonly context: StepContext,
  ) {}

  readonly add = (field: string): void => {
    if (this.#seen.size < MOST_KEPT)
      this.#seen.add(redactTokens(redact(field)).slice(0, LONGEST_NAME).toWellFormed().replaceAll("\0", ""));
  };

  /** Before a commit. Throws if the source refuses such fields. */
  admit(): void {
    const [first] = this.#seen;
    if (first === undefined || this.source.rest !== "fail") return;
    throw new PipelineError({
      code: "undeclared_field",
      subject: { column: first },
      message: `Its records have ${listNames(this.#seen)}, which its schema does not declare.${this.#hintFor(first)}`,
      remedy: 'Declare that, or change the schema\'s rest to "infer" or "ignore". The table was not changed.',
    });
  }

  /** Logs the new ones. They stay news until a commit of production has ignored them. */
  async report({ isCommitted }: { isCommitted: boolean }): Promise<void> {
    if (this.#seen.size === 0 || this.source.rest === "fail") return;
    const { project, log, notes, runId, commitId } = this.context;
    const { noted, logged } = await this.#known();
    const fresh = [...this.#seen].filter((field) => !noted.has(field)).slice(0, Math.max(0, MOST_KEPT - noted.size));
    const more: string[] = [];
    for (const field of fresh.filter((each) => !logged.has(each))) {
      if (logged.add(field).size > MOST_ON_OWN_LINES) more.push(field);
      else log.warn(`Ignored the undeclared field ${preview(field)}.${this.#hintFor(field)}`);
    }
    const cut = noted.size + fresh.length === MOST_KEPT ? ` No more than ${MOST_KEPT} are listed.` : "";
    if (more.length > 0) log.warn(`Also ignored the undeclared fields ${listNames(more, more.length)}.${cut}`);
    if (!isCommitted || project.setting.preview) return;
    if (fresh.length > 0) noteDrift(this.context, `It ignores ${listNames(fresh)}, which its schema does not declare.`);
    const entry = { ...NO_PROVENANCE, scope: "", commitId, rows: 0, version: "", fingerprint: { digest: "" } };
    for (const key of fresh) {
      noted.add(key);
      notes.add({ work: driftWorkOf(project, this.source), runId, entry: { ...entry, key } });
    }
  }

  #hintFor(field: string): string {
    return didYouMean(field, Object.keys(this.source.schema));
  }

  /** Asked only when needed, since it costs a job on BigQuery. */
  #known(): Promise<KnownFields> {
    const { source } = this;
    const { project, handle, undeclared } = this.context;
    const known =
      undeclared.get(source.name) ??
      readUndeclaredFields(project, handle, [source]).then(
        (found) => ({ noted: new Set(found.get(source.name)), logged: new Set<string>() }),
        // A field is then told once more, which is better than failing a step whose rows are published.
        () => ({ noted: new Set<string>(), logged: new Set<string>() }),
      );
    undeclared.set(source.name, known);
    return known;
  }
}
