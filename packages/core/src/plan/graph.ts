import type { Calendar, Partitioning } from "@segmentstream/partitions";
import { describeKeys, isCalendar, isPartitioning, Mapping, spansDates } from "@segmentstream/partitions/internal";
import {
  type AssetDefinition,
  type CheckDefinition,
  type GroupDefinition,
  isAsset,
  isInferringSource,
  isOwnTable,
  isTable,
  isView,
  type JobDefinition,
  type ParamDefinition,
  type PipelineDefinition,
  type ResourceDefinition,
  type ScheduleDefinition,
  type SourcesDefinition,
  type TableDefinition,
  type TargetDefinition,
} from "../define/definitions.js";
import { findCyclicChecks, othersOf, outsidersOf } from "./checks/cyclic-checks.js";
import { reachable, sortByDependency } from "./sort.js";
import { hasPrevious } from "./tables.js";

/** How an asset depends on one that comes before it. */
export interface Edge {
  readonly asset: string;
  /** The asset that depends on it. */
  readonly reader: string;
  /** Why: it reads it, one of its checks does, or it is only ordered after it. */
  readonly role: "input" | "check" | "after";
  /** Whether a key depends on some keys there, rather than on the whole of it. */
  readonly byKey: boolean;
  /** Which keys those are, between two calendars. In any other set it is the same key. */
  readonly mapping: Mapping | undefined;
  readonly lookback: number;
  readonly lookahead: number;
  /** Set by `fromAll`. */
  readonly all: boolean;
  /** Whether a change there makes the asset stale. */
  readonly stale: boolean;
}

/** A pipeline's definitions by name, and how its assets depend on each other. It tolerates invalid ones. */
export class Graph {
  readonly assets: Map<string, AssetDefinition> = new Map();
  readonly jobs: Map<string, JobDefinition> = new Map();
  readonly schedules: Map<string, ScheduleDefinition> = new Map();
  readonly resources: Map<string, ResourceDefinition> = new Map();
  readonly groups: Map<string, GroupDefinition> = new Map();
  readonly targets: Map<string, TargetDefinition> = new Map();
  readonly params: Map<string, ParamDefinition> = new Map();
  readonly checks: CheckDefinition[] = [];
  /** Those that compare the tables of one reader, and run inside each commit that changes one of them. */
  readonly jointChecks: readonly CheckDefinition[];
  /** Those that have a step after their table's, joint ones too, each with the assets that lead from it to the tables that they read. */
  readonly cyclicChecks: ReadonlyMap<CheckDefinition, readonly string[]>;
  readonly hasInferringSource: boolean;
  readonly #checksOn = new Map<string, CheckDefinition[]>();
  readonly #partitionedWholes = new Map<string, AssetDefinition[]>();
  readonly #edges = new Map<AssetDefinition, Edge[]>();
  readonly #readers = new Map<string, AssetDefinition[]>();
  readonly #members = new Map<SourcesDefinition, string[]>();
  #gathered: Set<AssetDefinition> | undefined;
  #closing: Set<AssetDefinition> | undefined;

  constructor({ definitions }: PipelineDefinition) {
    for (const definition of definitions) {
      if (definition.kind === "check") {
        this.checks.push(definition);
        this.#checksOn.set(definition.on, [...this.checksOn(definition.on), definition]);
        continue;
      }
      const named: Map<string, unknown> = isAsset(definition) ? this.assets : this[`${definition.kind}s`];
      if (!named.has(definition.name)) named.set(definition.name, definition);
    }
    for (const asset of this.assets.values()) {
      const of = asset.kind === "source" && asset.member?.of;
      if (of) this.#members.get(of)?.push(asset.name) ?? this.#members.set(of, [asset.name]);
    }
    this.hasInferringSource = [...this.assets.values()].some(isInferringSource);
    const cyclic = findCyclicChecks(this);
    this.jointChecks = this.checks.filter(
      (check) => !cyclic.has(check) && outsidersOf(this, check).length < othersOf(check).length,
    );
    for (const check of this.jointChecks) cyclic.set(check, []);
    this.cyclicChecks = cyclic;
  }

  /** An asset that validation has found to exist. */
  asset(name: string): AssetDefinition {
    return this.assets.get(name) as AssetDefinition;
  }

  /** An asset that validation has found to be a table. */
  table(name: string): TableDefinition {
    return this.assets.get(name) as TableDefinition;
  }

  /** Whether a source that infers its columns is among all that an asset is built from. */
  followsInferringSource({ name }: AssetDefinition): boolean {
    const inputsOf = (each: string) => this.asset(each).inputs;
    return (
      this.hasInferringSource && [...reachable([name], inputsOf)].some((each) => isInferringSource(this.asset(each)))
    );
  }

  /** The tables that load in one step with an asset, itself among them. */
  loadedWith(name: string): readonly string[] {
    const asset = this.assets.get(name);
    return (asset?.kind === "source" && asset.member && this.#members.get(asset.member.of)) || [name];
  }

  checksOn(asset: string): readonly CheckDefinition[] {
    return this.#checksOn.get(asset) ?? [];
  }

  /** Those that can run on an asset's new rows before they are published. */
  stagedChecksOn(asset: string): readonly CheckDefinition[] {
    const checks = this.checksOn(asset);
    return this.cyclicChecks.size > 0 ? checks.filter((check) => !this.cyclicChecks.has(check)) : checks;
  }

  /** Whether a check runs inside the commits of a table, and does more than warn. */
  canRefuseCommitOf(name: string): boolean {
    const joint = this.jointChecks.filter(({ on, inputs }) => on === name || inputs.includes(name));
    return [...this.stagedChecksOn(name), ...joint].some(({ warnOnly }) => !warnOnly);
  }

  /** Set if a check sees another table only in the partitions that it judges. A reference may be to a row of any. */
  narrowingEdgeOf(check: CheckDefinition, other: string): Edge | undefined {
    const edge = check.body.kind === "violations" ? this.#edge(this.asset(check.on), other, "check") : undefined;
    return edge?.byKey ? edge : undefined;
  }

  partitioningOf(asset: AssetDefinition): Partitioning | undefined {
    if (asset.kind === "export") {
      const table = this.assets.get(asset.inputs[0] as string);
      return table && isTable(table) && !asset.inputModes.get(table.name)?.all ? this.partitioningOf(table) : undefined;
    }
    const keys = asset.kind === "task" ? asset.partitioning : asset.partition?.set;
    return isPartitioning(keys) ? keys : undefined;
  }

  calendarOf(asset: AssetDefinition): Calendar | undefined {
    const keys = this.partitioningOf(asset);
    return isCalendar(keys) ? keys : undefined;
  }

  /** Some of an asset's keys, which are in order, for people. */
  describeKeys(asset: AssetDefinition, keys: readonly string[], mostRuns?: number): string {
    return describeKeys(keys, mostRuns, this.calendarOf(asset)?.unit);
  }

  /** One for each asset and role, to those assets that exist. */
  edgesOf(asset: AssetDefinition): readonly Edge[] {
    let edges = this.#edges.get(asset);
    if (edges) return edges;
    const forChecks = [
      ...this.stagedChecksOn(asset.name),
      ...this.jointChecks.filter(({ on }) => on === asset.name),
    ].flatMap((check) => outsidersOf(this, check));
    const roles = [
      ["input", asset.inputs],
      ["check", forChecks],
      ["after", asset.after],
    ] as const;
    edges = roles.flatMap(([role, names]) =>
      [...new Set(names)].filter((name) => this.assets.has(name)).map((name) => this.#edge(asset, name, role)),
    );
    this.#edges.set(asset, edges);
    return edges;
  }

  inputsOf(asset: AssetDefinition): Edge[] {
    return this.edgesOf(asset).filter((edge) => edge.role === "input");
  }

  /** These tables, and then all that the views among them show. */
  throughViews(names: readonly string[]): string[] {
    return [...reachable(names, (name) => (isView(this.asset(name)) ? this.asset(name).inputs : []))];
  }

  /** The assets that have it as an input. */
  readersOf(name: string): AssetDefinition[] {
    if (this.#readers.size === 0) {
      for (const asset of this.assets.values()) this.#readers.set(asset.name, []);
      for (const asset of this.assets.values())
        for (const edge of this.inputsOf(asset)) this.#readers.get(edge.asset)?.push(asset);
    }
    return this.#readers.get(name) ?? [];
  }

  /** The assets whose rows or results a step of `asset` reads, for itself or for its checks. */
  readBy(asset: AssetDefinition): string[] {
    return [...new Set(this.edgesOf(asset).flatMap((edge) => (edge.role === "after" ? [] : edge.asset)))];
  }

  /** The pipeline's partitioned tables that an asset, or anything that it is built from, reads whole. */
  partitionedWholesOf(asset: AssetDefinition): readonly AssetDefinition[] {
    if (this.#partitionedWholes.size === 0) {
      for (const each of this.sort().order) {
        const found = this.inputsOf(each).flatMap(({ asset: name, byKey }) => {
          const input = this.asset(name);
          const isWhole = !byKey && isOwnTable(input) && this.partitioningOf(input);
          return [...(this.#partitionedWholes.get(name) ?? []), ...(isWhole ? [input] : [])];
        });
        this.#partitionedWholes.set(each.name, [...new Set(found)]);
      }
    }
    return this.#partitionedWholes.get(asset.name) ?? [];
  }

  /** Whether it is a model that appends or merges, or something that such a model's rows come from. */
  isGathered(asset: AssetDefinition): boolean {
    this.#gathered ??= reachable(
      [...this.assets.values()].filter((each) => isTable(each) && hasPrevious(each)),
      (each) =>
        each.kind === "model" ? this.edgesOf(each).flatMap((edge) => (edge.stale ? this.asset(edge.asset) : [])) : [],
    );
    return this.#gathered.has(asset);
  }

  /** Whether it freezes or reads another calendar, or is something that such an asset's rows come from. */
  feedsClosing(asset: AssetDefinition): boolean {
    const isOtherCalendar = (reader: AssetDefinition, input: AssetDefinition) => {
      const [ours, theirs] = [this.calendarOf(reader), this.calendarOf(input)];
      return ours && theirs && ours.cadence !== theirs.cadence;
    };
    const closes = (each: AssetDefinition) =>
      each.freeze ||
      this.inputsOf(each).some(({ mapping }) => mapping?.isAligned === false) ||
      this.partitionedWholesOf(each).some((table) => isOtherCalendar(each, table));
    this.#closing ??= reachable([...this.assets.values()].filter(closes), (each) =>
      this.inputsOf(each).map((edge) => this.asset(edge.asset)),
    );
    return this.#closing.has(this.asset(asset.name));
  }

  /**
   * These assets and what they read, and what a view among those reads, since its rows follow, and their `partitionedWholesOf`.
   * What leads to their cyclic checks counts as one of them.
   */
  withInputs(assets: Iterable<AssetDefinition>): AssetDefinition[] {
    const given = new Set(assets);
    for (const [{ on, inputs }, between] of this.cyclicChecks)
      for (const name of given.has(this.asset(on)) ? [...inputs, ...between] : []) given.add(this.asset(name));
    const all = new Set(given);
    for (const asset of all) {
      for (const name of given.has(asset) || isView(asset) ? this.readBy(asset) : []) all.add(this.asset(name));
    }
    for (const asset of given) for (const table of this.partitionedWholesOf(asset)) all.add(table);
    return [...all];
  }

  /** The assets that must come before `asset`. */
  upstreamOf(asset: AssetDefinition): string[] {
    return [...new Set(this.edgesOf(asset).map((edge) => edge.asset))];
  }

  #edge(asset: AssetDefinition, name: string, role: Edge["role"]): Edge {
    const {
      all = false,
      lookback = 0,
      lookahead = 0,
      stale = true,
    } = (role === "input" && asset.inputModes.get(name)) || {};
    const other = this.asset(name);
    const [ours, theirs] = [this.partitioningOf(asset), this.partitioningOf(other)];
    // A check may compare with any table. Validation holds inputs and `after` to the calendar.
    const isMapped =
      !all && isCalendar(ours) && isCalendar(theirs) && (role !== "check" || lineUp(ours, other, theirs));
    const mapping = isMapped ? new Mapping(ours, theirs, lookback, lookahead) : undefined;
    const byKey = isMapped || (!all && ours !== undefined && ours.domain === theirs?.domain);
    const isStale = stale && role === "input";
    return { asset: name, reader: asset.name, role, byKey, mapping, lookback, lookahead, all, stale: isStale };
  }

  /** Every asset after those it depends on, otherwise as declared; and each cycle, as a path that ends where it began. */
  sort(): { order: AssetDefinition[]; cycles: string[][] } {
    const { order, cycles } = sortByDependency(this.assets.keys(), (name) =>
      // What follows one of a reader's tables follows the step of them all.
      [...new Set(this.upstreamOf(this.asset(name)).flatMap((each) => this.loadedWith(each)))],
    );
    return { order: order.map((name) => this.asset(name)), cycles };
  }

  /** The keys of an upstream asset that these consecutive keys depend on, along an edge that is by key. */
  keysRead({ mapping }: Edge, keys: readonly string[]): readonly string[] {
    return mapping ? mapping.keysRead(keys) : keys;
  }
}

/** Whether a key depends on the same key and on no other. */
export const isSameKey = ({ byKey, mapping }: Edge): boolean => byKey && (mapping?.isIdentity ?? true);

/** Only an instant has a place in the calendars of other zones. */
export const isPlacedByInstant = (asset: AssetDefinition): boolean =>
  isTable(asset) && asset.schema?.[asset.partition?.column as string]?.kind === "timestamp";

/** Whether a check is given a table's matching partitions. The days of another zone are compared whole. */
const lineUp = (ours: Calendar, table: AssetDefinition, theirs: Calendar): boolean =>
  ours.zone === theirs.zone
    ? theirs.covers(ours)
    : isPlacedByInstant(table) && !(ours.unit === "day" && theirs.unit === "day") && spansDates(theirs, ours);

export const canReadByKey = (ours: Partitioning | undefined, theirs: Partitioning | undefined): boolean =>
  (isCalendar(ours) && isCalendar(theirs)) || (ours !== undefined && ours.domain === theirs?.domain);
