// Algorithm RA of Liu and Tarjan, "Simple Concurrent Labeling Algorithms for Connected Components" (2019). Each node
// points to a smaller one or, as a root, to itself. A round hooks roots on, halves every path, and moves the edges up.
import type { Iterate, IterationRound, ScratchTable } from "@segmentstream/core";
import { sql } from "kysely";
import { type Builder, greatest, type Id, least, type Query } from "../queries.js";

export interface Edge {
  a: Id | null;
  b: Id | null;
}

export interface Label {
  node: Id;
  component: Id;
}

/** An iteration has one table, so it holds both each node's pointer and the edges that still span two pointers. */
interface Arrow {
  node: Id;
  target: Id;
  is_edge: boolean;
}

type State = ScratchTable<Arrow>;

/** Far beyond what any graph needs: a chain of a million nodes takes about 20. */
const MAX_ROUNDS = 500;

/** Gives each node its component's smallest node. */
export async function labelNodes(db: Builder, iterate: Iterate, edges: Query<Edge>): Promise<Query<Label>> {
  const last = await iterate<Arrow>({
    initial: firstState(db, edges),
    step: (state, round) => nextState(db, state, round),
    changed: (_, state) => isUnfinished(db, state),
    maxIterations: MAX_ROUNDS,
  });
  return db.selectFrom(last).select(["node", "target as component"]);
}

const arrows = (db: Builder, state: State, isEdge: boolean) =>
  db.selectFrom(state).select(["node", "target"]).where("is_edge", "=", isEdge);

/** Each edge once, from its larger end. The comparison drops self-loops and nulls. */
const asArrows = (db: Builder, edges: Query<Edge>) =>
  db
    .selectFrom(edges.as("edge"))
    .whereRef("a", "<>", "b")
    .select((eb) => [
      greatest(eb.ref("a"), eb.ref("b")).as("node"),
      least(eb.ref("a"), eb.ref("b")).as("target"),
      sql.lit<boolean>(true).as("is_edge"),
    ])
    .distinct();

function firstState(db: Builder, edges: Query<Edge>): Query<Arrow> {
  const end = (column: "a" | "b") => db.selectFrom(edges.as("edge")).select((eb) => eb.ref(column).as("id"));
  return db
    .selectFrom(end("a").unionAll(end("b")).as("ends"))
    .where("id", "is not", null)
    .select((eb) => [
      eb.ref("id").$notNull().as("node"),
      eb.ref("id").$notNull().as("target"),
      sql.lit<boolean>(false).as("is_edge"),
    ])
    .distinct()
    .unionAll(asArrows(db, edges));
}

async function nextState(db: Builder, state: State, { scratch }: IterationRound): Promise<Query<Arrow>> {
  const edges = arrows(db, state, true);
  const smallestNeighbours = db
    .selectFrom(edges.as("edge"))
    .select((eb) => ["node", eb.fn.min("target").as("target")])
    .groupBy("node");
  // Only roots move, so no tree is ever split. The bound on rounds rests on that.
  const hooked = await scratch(
    db
      .selectFrom(arrows(db, state, false).as("pointer"))
      .leftJoin(smallestNeighbours.as("hook"), "hook.node", "pointer.node")
      .select((eb) => [
        "pointer.node",
        eb
          .case()
          .when("pointer.target", "=", eb.ref("pointer.node"))
          .then(eb.fn.coalesce("hook.target", "pointer.node"))
          .else(eb.ref("pointer.target"))
          .end()
          .as("target"),
      ]),
  );
  const halved = await scratch(
    db
      .selectFrom(hooked.as("child"))
      .innerJoin(hooked.as("parent"), "parent.node", "child.target")
      .select(["child.node", "parent.target"]),
  );
  const moved = db
    .selectFrom(edges.as("edge"))
    .innerJoin(halved.as("high"), "high.node", "edge.node")
    .innerJoin(halved.as("low"), "low.node", "edge.target")
    .select(["high.target as a", "low.target as b"]);
  return db
    .selectFrom(halved)
    .select(["node", "target", sql.lit<boolean>(false).as("is_edge")])
    .unionAll(asArrows(db, moved));
}

/** Whether an edge is left, or a node points to one that is not a root. */
function isUnfinished(db: Builder, state: State): Query<unknown> {
  const indirect = db
    .selectFrom(arrows(db, state, false).as("child"))
    .innerJoin(arrows(db, state, false).as("parent"), "parent.node", "child.target")
    .whereRef("parent.target", "<>", "parent.node")
    .select("child.node");
  return db.selectNoFrom((eb) => eb.or([eb.exists(arrows(db, state, true)), eb.exists(indirect)]).as("unfinished"));
}
