import type { Connection } from "../../define/connection.js";
import { isAsset, labelOf, type PipelineDefinition } from "../../define/definitions.js";
import { type Problems, subjectOf } from "./problems.js";
import { hasMethods } from "./rules.js";

/** A connection is judged once, however many assets use it. */
export function* connectionProblems({ connections, definitions }: PipelineDefinition): Problems {
  const uses = [
    ...connections.map((connection) => ({ connection, by: "The pipeline", subject: {} })),
    ...definitions
      .filter(isAsset)
      .flatMap((asset) =>
        asset.connections.map((connection) => ({ connection, by: labelOf(asset), subject: subjectOf(asset) })),
      ),
  ];
  const judged = new Set<Connection>();
  const firsts = new Map<string, { by: string; description: string }>();
  for (const { connection, by, subject } of uses) {
    if (!hasMethods(connection, "open", "describe") || typeof connection.key !== "string") {
      // It is not shown, since the mistake may be that it is a token.
      const message = `${by} gives connection() something that is not a connection.`;
      yield { code: "invalid_connection", subject, message, remedy: 'Give one such as stripe("billing").' };
      continue;
    }
    if (judged.has(connection)) continue;
    judged.add(connection);
    const problems = connection.problems?.() ?? [];
    yield* problems;
    if (problems.length > 0) continue;

    const { key } = connection;
    const description = JSON.stringify(connection.describe());
    // As in the names of its environment variables.
    const spelling = key.toUpperCase().replaceAll("-", "_");
    const first = firsts.get(spelling);
    if (!first) firsts.set(spelling, { by, description });
    else if (first.description !== description) {
      yield {
        code: "duplicate_connection",
        subject: { ...subject, connection: key },
        message: `${by} has a connection "${key}" that differs from the one of that key in ${first.by.replace(/^./, (letter) => letter.toLowerCase())}.`,
        remedy: "Share one definition, or give each its own key. secretRef() lets two connections share a secret.",
      };
    }
  }
}
