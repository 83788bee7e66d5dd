import { preview } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import { valueAt } from "../../paging/value-at.js";
import { numberAt, textAt } from "../common/answers.js";
import type { AnswerTo, Question } from "./types.js";

/** What is wrong with a question, if anything. */
export function faultOf(question: unknown): string | undefined {
  const [type, criteria] = [valueAt(question, "type"), valueAt(question, "criteria")];
  if (type !== "boolean" && type !== "choice" && type !== "score") return `has the type ${preview(type)}`;
  if (!textAt(question, "instructions")?.trim()) return "has no instructions";
  if (type === "choice" && !(isRecord(criteria) && Object.keys(criteria).length > 0)) return "has no options";
  if (type === "score" && !(Array.isArray(criteria) && criteria.length > 1)) return "has fewer than two levels";
  return undefined;
}

/** Undefined if it does not answer the question. Numbers with more digits than a float holds arrive as text. */
export function answerTo(question: Question, given: unknown): AnswerTo<Question> | undefined {
  if (textAt(given, "type") !== question.type) return undefined;
  const upTo = (most: number, name: string) => {
    const value = numberAt(given, name);
    // A weighted mean of floats may overshoot in its last digit.
    return value !== undefined && value >= 0 && value <= most + 1e-9 ? value : undefined;
  };
  if (question.type === "boolean") {
    const probability = upTo(1, "probability");
    return probability === undefined ? undefined : { type: "boolean", probability };
  }
  const odds = valueAt(given, "probabilities");
  const pairs = Object.keys(odds ?? {}).map((name) => [name, numberAt(odds, name)] as const);
  if (pairs.some(([, probability]) => probability === undefined)) return undefined;
  const spread = pairs.length > 0 && { probabilities: Object.fromEntries(pairs) as Record<string, number> };
  if (question.type === "score") {
    const score = upTo(question.criteria.length - 1, "score");
    return score === undefined ? undefined : { type: "score", score, ...spread };
  }
  const choice = textAt(given, "choice");
  const isOffered = choice !== undefined && Object.hasOwn(question.criteria, choice);
  return isOffered ? { type: "choice", choice, ...spread } : undefined;
}
