import { messageOf, PipelineError, plural } from "@segmentstream/errors";
import { type ColumnType, exactRow, type Json, Misfit, type Schema } from "@segmentstream/schema";
import { storedJson } from "@segmentstream/schema/internal";
import type { Data, MergeCursor, Provenance, Stage, Staged } from "@segmentstream/warehouse";
import { scopeKey, WHOLE_TABLE } from "@segmentstream/warehouse/internal";
import type { SourceDefinition } from "../../define/definitions.js";
import type { Piece } from "../../define/reader.js";
import { ORIGIN_INPUT, originVersions } from "../../plan/freshness/observations.js";
import { rangeOf } from "../../plan/partitions.js";
import { withColumns } from "../../plan/source-schema.js";
import { isAnew } from "../../plan/steps/step.js";
import { mergeModeOf, ORIGIN, storedSchemaOf, tracksOrigins, writeModeOf } from "../../plan/tables.js";
import { ownershipOf } from "../ownership/ownership.js";
import { snapshotInputs } from "../step/provenance.js";
import type { Parts } from "../step/publish-table.js";
import { noteDrift, type StepContext } from "../step/step-context.js";
import { DeadLetterBuffer } from "./dead-letter-buffer.js";
import { fittingValue } from "./dead-letter-values.js";
import { type Answer, type EmptyGuard, guardEmptyAnswer } from "./empty-answer.js";
import { FieldCensus } from "./field-census.js";
import { fieldsReadBy } from "./fields-read.js";
import { guardPiece, guardState, tokenCheckerOf } from "./guard-rows.js";
import { SchemaInference } from "./inference/schema-inference.js";
import { reportEvolution, withSchema } from "./inference/with-schema.js";
import { knownFields } from "./known-fields.js";
import { withNullTexts } from "./null-texts.js";
import type { Opening } from "./open-pieces.js";
import { UndeclaredFields } from "./undeclared-fields.js";
import { watchRows } from "./watch-rows.js";

/** Taken before the read, so that a change during it errs toward stale. If it fails, so will the read, with a better error. */
function originsNow(source: SourceDefinition, { project, step, keys = [WHOLE_TABLE], params, signal }: StepContext) {
  const each = project.scopeOf(source, step.each)?.value;
  return originVersions(project, source, { keys, each, params, signal, earlier: new Map() }).catch(() => undefined);
}

/** Abandons a commit whose pieces the reader will give again, or has replaced. */
export class StartOver extends Error {}

/** A lost connection or a full disk. The data is not to blame, so the reader must not go looking for the part that is. */
function isOutage(error: unknown): boolean {
  const { code, transient } = Object(error);
  if (code === "ENOSPC" || code === "EFBIG") return true;
  return code === "warehouse_failed" && (transient || /no space left|file too large/i.test(messageOf(error)));
}

/** What its caller knows of one commit. */
export interface Commit {
  readonly first: Piece | undefined;
  readonly cursor: MergeCursor | undefined;
  stage(stage: Stage): Promise<void>;
  stateAfter(staged: Staged): Promise<Json | undefined>;
  answer(): Pick<Answer, "isLast" | "replacesAll">;
}

/** One attempt's commits to a source. */
export class SourceLoad {
  readonly #inputs: ReturnType<typeof snapshotInputs>;
  readonly #deadLetters: DeadLetterBuffer | undefined;
  readonly #undeclared: UndeclaredFields;
  readonly #scope: string;
  /** Of the records since the last commit. */
  #census: FieldCensus;
  #stage: Stage | undefined;
  /** What the source has cleared before its rows were staged. */
  readonly #cleared: (Record<string, unknown> | undefined)[] = [];
  #storedSchema: Schema | undefined;
  /** Whether the source has called `clear`. */
  #isCleared = false;
  #isUnfinished = false;

  private constructor(
    /** Both have the columns of the commit under way. */
    public source: SourceDefinition,
    public context: StepContext,
    readonly inference: SchemaInference | undefined,
    /** What its last commit before this attempt stored. */
    readonly state: Json | undefined,
    /** Part of a commit's id. It is stored with the state, so that a later attempt goes on counting. */
    private checkpoints: number,
    private readonly requireRows: EmptyGuard | undefined,
    private readonly fields: Map<string, string>,
    private readonly origins: ReadonlyMap<string, string | null> | undefined,
  ) {
    this.#scope = scopeKey(context.project.scopeOf(source, context.step.each));
    this.#census = this.#newCensus();
    this.#inputs = snapshotInputs(source, context);
    this.#deadLetters = source.deadLetters && new DeadLetterBuffer(source, context);
    this.#undeclared = new UndeclaredFields(source, context);
  }

  static async begin(given: SourceDefinition, context: StepContext): Promise<SourceLoad> {
    const { project, handle, step } = context;
    const inference = given.infersSchema ? await SchemaInference.of(given, context) : undefined;
    const source = inference ? withColumns(given, inference.known) : given;
    const place = { scope: project.scopeOf(source, step.each), draft: step.draft };
    const hasState = source.incremental && !step.rebuilds?.includes(source.name);
    const stored = hasState ? await handle.state(project.tableOf(source), place) : undefined;
    const guards = await Promise.all([
      guardEmptyAnswer(source, context),
      knownFields(source, context),
      originsNow(source, context),
    ]);
    return new SourceLoad(source, context, inference, stored?.value, stored?.checkpoints ?? 0, ...guards);
  }

  /** Its part of what its function or its reader is opened with. */
  get opening(): Opening {
    const { source, context, inference } = this;
    return {
      reject: this.#deadLetters?.reject,
      ownership: ownershipOf({ name: context.project.tableOf(source) }, context),
      evolve: inference?.evolve,
      undeclared: this.#undeclared.add,
      current: () => this.source,
      clear: (values) => {
        if (inference && !this.#stage) this.#cleared.push(values);
        else this.#clear(values);
        this.#isCleared = true;
      },
      onRecord: (record) => this.#census.add(record),
    };
  }

  /** Gives it the columns of its next commit, and says whether they differ from its table's. Undefined if there are none. */
  async settle(): Promise<boolean | undefined> {
    const { inference } = this;
    if (!inference) return false;
    this.#storedSchema = await inference.readStored();
    const columns = inference.settle();
    if (Object.keys(columns).length === 0) {
      this.context.log.warn("It gave no rows, so its columns are not known and it has no table yet.");
      return undefined;
    }
    ({ source: this.source, context: this.context } = withSchema(this, columns));
    if (this.#deadLetters) this.#deadLetters.source = this.source;
    // A shape's is of its raw records, which it may have counted by now.
    if (!this.source.shape) this.#census = this.#newCensus();
    return storedJson(this.#storedSchema) !== storedJson(storedSchemaOf(this.source));
  }

  /** Whether a commit that begins with this piece can replace the table. A merge would hold all its rows in memory. */
  async #isWhole(first: Piece | undefined): Promise<boolean> {
    const { source, context } = this;
    if (!first?.replacesAll || !first.distinct || !first.checkpoint) return false;
    if (source.write?.kind !== "merge" || source.write.deleteWhen !== undefined || source.each) return false;
    // A table with no state may have rows that were taken over, which only a merge is checked against.
    return this.checkpoints > 0 || isAnew(context.step) || !(await context.handle.has(context.project.tableOf(source)));
  }

  /** `committed` is to be called once the commit of `parts` is made. */
  async prepare({
    first,
    cursor,
    stage,
    stateAfter,
    answer,
  }: Commit): Promise<{ parts: Parts; committed(): Promise<void> }> {
    const { source, context } = this;
    const mode = (await this.#isWhole(first)) ? { kind: "replace" as const } : mergeModeOf(source, cursor);
    let hasState = false;
    const state = async (staged: Staged) => {
      const value = await stateAfter(staged);
      guardState(value);
      hasState = value !== undefined;
      return value;
    };
    let fields: string | undefined;
    const parts: Parts = {
      stage: (target) => {
        this.#stage = target;
        for (const values of this.#cleared) this.#clear(values);
        return stage(target);
      },
      admit: (staged) => {
        this.#undeclared.admit();
        fields = this.#verdict();
        const known = { isCleared: this.#isCleared, deadLetters: this.#deadLetters?.size ?? 0 };
        this.requireRows?.(staged, { ...answer(), ...known });
        return fields;
      },
      inputs: (key) => this.#provenance(key, answer().isLast),
      deadLetters: this.#deadLetters?.change,
      ...(mode && { mode }),
      // No row of an earlier definition is left.
      ...((mode?.kind === "replace" || (mode && source.member && first?.replacesAll)) && {
        fingerprint: context.project.fingerprintOf(source),
      }),
      ...(source.incremental && { commitId: `${context.commitId}/${this.checkpoints}`, state }),
    };
    const committed = async () => {
      if (hasState) this.checkpoints++;
      if (fields !== undefined) this.fields.set(this.#scope, fields);
      if (this.inference) reportEvolution(this, this.#storedSchema);
      this.#countDeadLetters();
      await this.#undeclared.report({ isCommitted: true });
    };
    return { parts, committed };
  }

  /** After its last commit, or a failure, which a misspelt field may explain. */
  async end(): Promise<void> {
    this.inference?.release();
    await this.#undeclared.report({ isCommitted: false });
  }

  /** Forgets what it knew of the pieces since its last commit, whether or not they were published. */
  endCommit(abandoned?: { readonly keepsUnfiled: boolean }): void {
    if (abandoned) this.#deadLetters?.discard(abandoned);
    this.#census = this.#newCensus();
    // The pieces that follow an abandoned one may have been gathered already.
    if (!abandoned) this.inference?.release();
    if (this.inference) [this.#stage, this.#cleared.length] = [undefined, 0];
  }

  /** A column that is only inferred is no contract, so it may go on as nulls. */
  #verdict(): string | undefined {
    const { source, context } = this;
    try {
      return this.#census.verdict(context.allowEmpty);
    } catch (error) {
      const column = PipelineError.is(error) ? String(error.subject.column).split(/[.[]/)[0] : undefined;
      if (!source.infersSchema || source.shape || column === undefined || Object.hasOwn(source.declared ?? {}, column))
        throw error;
      const sentence = `${messageOf(error)} It is null in the new rows.`;
      context.log.warn(sentence);
      noteDrift(context, sentence);
      return this.#census.verdict(true);
    }
  }

  #countDeadLetters(): void {
    const { tally, log } = this.context;
    if (!this.#deadLetters) return;
    const count = this.#deadLetters.committed();
    tally.deadLetters = (tally.deadLetters ?? 0) + count;
    if (count > 0)
      log.warn(`Set aside ${plural(count, "record")} that did not fit. "segmentstream deadletters list" shows why.`);
  }

  async write(stage: Stage, piece: Piece): Promise<void> {
    const { origin } = piece;
    this.#stage = stage;
    this.#isUnfinished ||= piece.unfinished === true;
    const isTracked = tracksOrigins(this.source) && origin !== undefined;
    if (isTracked) stage.clear({ [ORIGIN]: origin });
    const keepsRows = this.source.write?.kind === "merge" || tracksOrigins(this.source);
    if (keepsRows && (piece.replacesAll || piece.replacesCommitted)) stage.clear({});
    // Rows with no origin are only ever added, so each commit's get one of their own.
    const constants = tracksOrigins(this.source)
      ? { [ORIGIN]: origin ?? `${this.context.commitId}/${this.checkpoints}` }
      : undefined;
    try {
      const reject = this.#deadLetters?.rejectRowOf(piece);
      await guardPiece(this.source, piece, this.context.signal);
      const given = this.inference?.withStrayTexts(piece.data, this.source.schema) ?? piece.data;
      const data = this.#watched(withNullTexts(given, this.source));
      await stage.write(this.#deadLetters?.dataOf(data) ?? data, {
        clip: piece.allDays,
        within: piece.key === undefined ? undefined : rangeOf(this.source, [piece.key]),
        exact: true,
        constants,
        reject,
        onUndeclared: this.#undeclared.add,
      });
      const sample = this.source.shape ? undefined : await piece.sample?.(this.#census.isWanting);
      for (const record of sample ?? []) this.#census.addSampled(record);
    } catch (error) {
      if (PipelineError.is(error) && error.code === "secret_in_data") throw error;
      if (piece.startOver && !this.context.signal.aborted && !isOutage(error)) {
        piece.startOver();
        throw new StartOver();
      }
      throw (!this.context.signal.aborted && (await piece.explain?.(error))) || error;
    }
    const rejections = this.#deadLetters?.endPiece({ ...piece, origin: constants?.[ORIGIN] }) ?? [];
    const { write } = this.source;
    if (write?.kind !== "replaceBy") return;
    // A dead letter replaces what its row would have, or a replay would put it beside the older rows.
    for (const { values } of rejections) {
      const scope = write.columns.map((column) => [column, fittingValue(this.source, values, column)]);
      if (scope.every(([, value]) => value !== undefined)) this.#clear(Object.fromEntries(scope));
    }
  }

  #provenance(key: string, isLast: boolean): Provenance {
    const [provenance, origin] = [this.#inputs(key, isLast && !this.#isUnfinished), this.origins?.get(key)];
    if (origin === undefined) return provenance;
    return { ...provenance, inputs: { ...provenance.inputs, [ORIGIN_INPUT]: origin ?? "" } };
  }

  #watched(data: Data): Data {
    if (!("rows" in data)) return data;
    const check = tokenCheckerOf(this.source.schema);
    // A shape has counted the raw records.
    if (this.source.shape) return { rows: watchRows(data.rows, check) };
    const { add } = this.#census;
    return {
      rows: watchRows(data.rows, (row) => {
        check(row);
        add(row);
      }),
    };
  }

  #newCensus(): FieldCensus {
    return new FieldCensus(fieldsReadBy(this.source), this.fields.get(this.#scope));
  }

  #clear(values: Record<string, unknown> | undefined): void {
    const { write, schema } = this.source;
    const invalid = (message: string, remedy: string) => new PipelineError({ code: "invalid_option", message, remedy });
    if (write?.kind !== "replaceBy") {
      if (values === undefined && write?.kind !== "merge" && write?.kind !== "append") return;
      const what = values === undefined ? "but its steps replace no rows" : "with values, but has no replaceBy()";
      throw invalid(`It called clear(), ${what}.`, "Add replaceBy(column), or drop the call.");
    }
    if (writeModeOf(this.source).kind !== "replaceBy") return;
    const absent = write.columns.find((column) => values?.[column] === undefined);
    if (absent) throw invalid(`clear() was given no "${absent}".`, "Give a value for each column of replaceBy().");
    try {
      this.#stage?.clear(
        exactRow(Object.fromEntries(write.columns.map((column) => [column, schema[column] as ColumnType])), values),
      );
    } catch (error) {
      throw error instanceof Misfit
        ? invalid(`clear(), "${error.path}": ${error.description}.`, "Correct the value.")
        : error;
    }
  }
}
