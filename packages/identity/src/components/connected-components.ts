import type { Database, ModelContext } from "@segmentstream/core";
import { checkContext, checkKnown, checkNames } from "../check-options.js";
import type { ColumnOfKind, IdKind, IdOf, SameKindAs, Selection } from "../column-types.js";
import { type Builder, type Id, input, inputColumn } from "../queries.js";
import { labelNodes } from "./label-nodes.js";

export interface ComponentsOptions<Inputs, Table extends keyof Inputs, From> {
  /** The input that has one edge a row. */
  readonly edges: Table;
  /** The column with one end: strings or integers. Direction is ignored. */
  readonly from: From;
  /** The column with the other end, of the same kind. */
  readonly to: NoInfer<ColumnOfKind<Inputs[Table], SameKindAs<Inputs[Table], From>>>;
}

export interface ComponentRow<Node> {
  node: Node;
  /** The smallest node that it is connected to, perhaps itself. */
  component: Node;
}

const NAMES = ["edges", "from", "to"] as const;

/**
 * One row for each node of a graph, with its component. A null is no node, but the other end of its edge is one, and so
 * is a node with only a self-loop. Rounds grow with the logarithm of the number of nodes.
 *
 * @example
 * m.from("links")
 *   .schema({ node: t.string().notNull(), component: t.string().notNull() })
 *   .query((db, context) => connectedComponents(db, context, { edges: "links", from: "a", to: "b" }))
 */
export function connectedComponents<
  Inputs,
  Table extends keyof Inputs & string,
  From extends ColumnOfKind<Inputs[Table], IdKind>,
>(
  db: Database<Inputs>,
  context: Pick<ModelContext, "iterate"> & Partial<Pick<ModelContext, "dependsOn">>,
  options: ComponentsOptions<NoInfer<Inputs>, Table, From>,
): Promise<Selection<ComponentRow<IdOf<Inputs[Table], From>>>> {
  // Thrown before any promise, so that `validate` reports them.
  checkContext("connectedComponents()", context, ["iterate"]);
  checkKnown("connectedComponents()", options, NAMES);
  checkNames(options, NAMES);
  context.dependsOn?.(options);

  const builder = db as unknown as Builder;
  const edges = input(builder, options.edges).select([
    inputColumn<Id | null>(options.from).as("a"),
    inputColumn<Id | null>(options.to).as("b"),
  ]);
  return labelNodes(builder, context.iterate, edges) as never;
}
