import type { Duration } from "@segmentstream/runtime";
import { isRecord } from "@segmentstream/schema/internal";
import type { FreshWithinOptions } from "../alerts.js";
import type { Connection } from "../connection.js";
import type { AssetDefinition, InputMode } from "../definitions.js";
import type { AllKnown, Known, NameIn } from "../names.js";
import type { FreezeOptions, RetryOptions } from "../policies.js";
import type { ColumnOf, Section } from "../state.js";
import { Draft, union } from "./builder.js";

export interface AssetMethods<Assets, State> {
  description(text: string): this;
  /** Labels that select it, as `tag:finance` does. */
  tags(...tags: string[]): this;
  /** Runs after these assets when they are in the same run, without reading them. */
  after<const Names extends readonly NameIn<Assets>[]>(...assets: AllKnown<Names, Assets>): this;
  /** Part of the asset's fingerprint. Change it when something outside its own function gives other rows. */
  version(version: string | number): this;
  /** Tries again after a failure that may pass. Without it a step has one attempt. */
  retry(options?: RetryOptions): this;
  /** Aborts an attempt that takes longer. */
  timeout(duration: Duration): this;
  /** It is late once its last success, or the greatest value of a column, is older than this. */
  freshWithin(duration: Duration, options?: FreshWithinOptions<ColumnOf<State, "timestamp" | "date">>): this;
  /** Each partition is late unless it is built by this time of day after its end, or within this duration. */
  dueBy(deadline: `${number}:${number}` | Duration): this;
  /** Counts its attempts against a resource's limits. It may name several. */
  limitedBy<const Name extends NameIn<Section<State, "resources">>>(
    resource: Known<Name, Section<State, "resources">, "a resource">,
  ): this;
}

export class AssetDraft<Definition extends AssetDefinition> extends Draft<Definition> {
  tags(...tags: string[]): this {
    return this.set({ tags: union(this.definition.tags, tags) });
  }

  after(...assets: string[]): this {
    return this.set({ after: union(this.definition.after, assets) });
  }

  version(version: string | number): this {
    return this.set({ version });
  }

  retry(retry: RetryOptions = {}): this {
    return this.set({ retry });
  }

  timeout(timeout: Duration): this {
    return this.set({ timeout });
  }

  freeze(freeze: FreezeOptions): this {
    return this.set({ freeze: freeze ?? null });
  }

  freshWithin(duration: Duration, options: FreshWithinOptions = {}): this {
    return this.set({ freshWithin: { duration, options } });
  }

  dueBy(dueBy: string): this {
    return this.set({ dueBy: dueBy ?? null });
  }

  limitedBy(resource: string): this {
    return this.set({ resources: union(this.definition.resources, [resource]) });
  }

  /** Adds inputs: names, of which a last object says how they are read. */
  protected withInputs(args: readonly unknown[], more?: InputMode): this {
    const options = isRecord(args.at(-1)) ? (args.at(-1) as InputMode) : undefined;
    const names = (options ? args.slice(0, -1) : args) as string[];
    const inputModes = new Map(this.definition.inputModes);
    for (const name of options || more ? names : [])
      inputModes.set(name, { ...inputModes.get(name), ...options, ...more });
    return this.set({ inputs: union(this.definition.inputs, names), inputModes });
  }

  protected connecting(connection: Connection): this {
    return this.set({ connections: union(this.definition.connections, [connection]) });
  }

  protected set(change: Partial<AssetDefinition>): this {
    return this.with(change as Partial<Definition>);
  }
}

export const blankAsset = (kind: AssetDefinition["kind"], name: string, more: object = {}): never =>
  ({
    kind,
    name,
    misuses: [],
    inputs: [],
    inputModes: new Map(),
    after: [],
    resources: [],
    connections: [],
    tags: [],
    ...more,
  }) as never;
