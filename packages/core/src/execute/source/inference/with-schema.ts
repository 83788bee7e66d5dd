import { listNames, PipelineError } from "@segmentstream/errors";
import { compareSchemas, type Schema } from "@segmentstream/schema";
import { storedJson } from "@segmentstream/schema/internal";
import type { SourceDefinition } from "../../../define/definitions.js";
import { judging } from "../../../plan/freshness/needs.js";
import { withColumns } from "../../../plan/source-schema.js";
import { storedSchemaOf } from "../../../plan/tables.js";
import { definitionProblems } from "../../../plan/validate/validate.js";
import { rememberStored } from "../../../resolve/infer-sources.js";
import { noteDrift, type StepContext } from "../../step/step-context.js";

/** A source, and a step's context in whose project it has those columns. */
export interface Settled {
  readonly source: SourceDefinition;
  readonly context: StepContext;
}

/** Throws if the source or one of its checks does not suit these columns. */
export function withSchema({ source: earlier, context }: Settled, columns: Schema): Settled {
  const source = { ...withColumns(earlier, columns), isSettled: true };
  const isKnown = storedJson(source.schema) === storedJson(context.project.graph.table(source.name).schema);
  const project = isKnown ? context.project : context.project.with({ tables: new Map([[source.name, source]]) });
  const [problem] = isKnown
    ? []
    : [source, ...project.graph.checksOn(source.name)].flatMap((each) => [...definitionProblems(project, each)]);
  if (problem)
    throw new PipelineError({
      ...problem,
      message: problem.message.replace(/^Source "[^"]*": /, "").replace(/^Source "[^"]*"/, "It"),
    });
  return isKnown
    ? { source: project.graph.asset(source.name) as SourceDefinition, context }
    : { source, context: { ...context, project, ...judging(project, context.published, context.startedAt) } };
}

/** Says what a commit has changed of the columns that were `stored`, and has later calls know them. */
export function reportEvolution({ source, context }: Settled, stored: Schema | undefined): void {
  const { project, step, log } = context;
  const schema = storedSchemaOf(source);
  const changes = compareSchemas(stored ?? {}, schema);
  if (changes.length > 0 && !step.draft && !project.setting.preview) rememberStored(project, source, schema);
  const added = stored ? changes.filter(({ kind }) => kind === "added").map(({ column }) => column) : [];
  const sentences = changes.flatMap(({ kind, description }) =>
    kind === "widened" || kind === "retyped" ? `Its ${description}.` : [],
  );
  if (added.length > 0)
    sentences.unshift(
      `It has gained ${added.length > 1 ? "the columns" : "the column"} ${listNames(added, added.length)}.`,
    );
  for (const sentence of sentences) {
    log(sentence);
    noteDrift(context, sentence);
  }
}
