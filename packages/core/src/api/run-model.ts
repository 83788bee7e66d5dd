import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { didYouMean, listNames, preview } from "@segmentstream/errors";
import type { InputRow, Row } from "@segmentstream/schema";
import { duckdb } from "@segmentstream/warehouse/duckdb";
import { blankAsset } from "../define/builders/asset.js";
import type { ColumnsOf } from "../define/builders/check.js";
import type {
  Definition,
  ModelDefinition,
  PipelineDefinition,
  SourceDefinition,
  TableDefinition,
} from "../define/definitions.js";
import type { AnyName, KnownTable, NameIn } from "../define/names.js";
import type { TablesAmong } from "../define/state.js";
import { DefinitionError, invalidOption } from "../errors.js";
import { collect } from "../execute/read-table.js";
import { RunError } from "../execute/run-error.js";
import { requireAsset } from "../plan/select-assets.js";
import type { Partitions } from "../plan/select-keys.js";
import { hasPrevious, isUnresolved } from "../plan/tables.js";
import { blockingProblems } from "../plan/validate/validate.js";
import { definitionOf } from "./definition-of.js";
import { type Fixtures, inputsForFixtures, projectOnFixtures } from "./fixtures.js";
import type { Declarations, GivenParams } from "./pipeline-types.js";
import { projectOf } from "./place.js";
import { readPages } from "./reading.js";
import { run } from "./running.js";

export interface ModelTest<Assets, Others, Columns> {
  /** The rows of its inputs. One that is left out is empty, and a row may leave out a column that the model does not read. */
  readonly inputs?: {
    readonly [Name in TablesAmong<Assets>]?: readonly Partial<InputRow<Assets[Name]>>[];
  } & (Assets extends AnyName ? Readonly<Record<string, readonly object[] | undefined>> : unknown);
  /** The partitions to build, if it has any. It sees its inputs as in a run. */
  readonly partitions?: Exclude<Partitions, "stale">;
  readonly params?: GivenParams<Others>;
  /** The rows that it has already, if it has `append` or `mergeOn`. */
  readonly previous?: readonly InputRow<Columns>[];
}

/**
 * Runs one model on given rows, in memory, and returns its table. No other asset and no check runs, and the pipeline's
 * warehouse is not touched. It rejects with the step's own error.
 *
 * @example
 * const rows = await runModel(shop, "revenue", { inputs: { orders: [{ id: "a", cents: 250 }] } });
 */
export async function runModel<Assets, Others, const Name extends NameIn<Assets>>(
  pipeline: Declarations<Assets, Others>,
  model: KnownTable<Name, Assets>,
  test: NoInfer<ModelTest<Assets, Others, ColumnsOf<Assets, Name>>> = {},
): Promise<Row<ColumnsOf<Assets, Name>>[]> {
  const { inputs = {}, partitions, params, previous } = test as ModelTest<Record<string, never>, unknown, never>;
  const whole = definitionOf(pipeline);
  const place = { warehouse: duckdb(":memory:"), params };
  const fixtures = inputs as Fixtures;
  const project = await projectOnFixtures(projectOf(whole, { params }), model as string, fixtures);
  // Other assets may need another warehouse. The run below validates the model itself in full.
  const problems = blockingProblems(project).filter(
    ({ code }) => code !== "missing_spelling" && code !== "unsupported",
  );
  if (problems.length > 0) throw new DefinitionError(whole.name, problems);
  const { graph } = project;
  const tested = requireAsset(graph, model as string);
  if (tested.kind !== "model")
    throw invalidOption(`The ${tested.kind} "${tested.name}" is not a model.`, "Name a model.");
  const stranger = Object.keys(inputs).find((name) => !tested.inputs.includes(name));
  if (stranger !== undefined) {
    throw invalidOption(
      `"${tested.name}" does not read ${preview(stranger)}.${didYouMean(stranger, tested.inputs)}`,
      `Its inputs are: ${listNames(tested.inputs)}.`,
    );
  }
  if (previous && !hasPrevious(tested))
    throw invalidOption(`"${tested.name}" keeps no previous rows.`, "Leave previous out.");

  const settings = whole.definitions.filter(({ kind }) => kind === "param" || kind === "target");
  const only = (...definitions: Definition[]): PipelineDefinition => ({
    name: whole.name,
    folders: [],
    readers: [],
    connections: [],
    notifiers: [],
    unmet: [],
    loader: "",
    definitions: [...settings, ...definitions],
  });
  if (project.resolution.unresolved.has(tested.name) || tested.inputs.some((name) => isUnresolved(graph.table(name))))
    project.requireResolved([tested]);
  const tables = await inputsForFixtures(project, tested, fixtures);
  const alone: ModelDefinition = { ...tested, after: [], resources: [], retry: undefined };
  // The inputs are loaded whole, and then read as externals, so that a partition with no rows counts as empty.
  const loads = [
    ...tables.map((table, index) => loading({ ...table, table: inputTable(index) }, fixtures[table.name])),
    ...(previous ? [loading(tested, previous)] : []),
  ];
  const externals = tables.map(({ name, schema, tier, partition }, index) =>
    blankAsset("external", name, { schema, tier, partition, table: inputTable(index) }),
  );

  const stateDir = mkdtempSync(join(tmpdir(), "segmentstream-test-"));
  try {
    await run(only(...loads), undefined, { ...place, stateDir });
    await run(only(...externals, alone), undefined, { ...place, stateDir, partitions });
    return (await collect(readPages(only(...externals, alone), tested.name, { ...place, stateDir }))) as never;
  } catch (error) {
    throw (error instanceof RunError && error.cause) || error;
  } finally {
    rmSync(stateDir, { recursive: true });
  }
}

function loading({ name, schema, tier, table }: TableDefinition, rows: readonly object[] = []): SourceDefinition {
  const columns = Object.keys(schema);
  // A run would only log it, and nobody reads a test's log.
  const stranger = rows.flatMap((row) => Object.keys(row ?? {})).find((field) => !columns.includes(field));
  if (stranger !== undefined)
    throw invalidOption(
      `"${name}" has no column "${stranger}".${didYouMean(stranger, columns)}`,
      `Its columns are ${listNames(columns)}.`,
    );
  return blankAsset("source", name, { schema, tier, table, body: { rows: () => rows } });
}

const inputTable = (index: number): string => `input ${index}`;
