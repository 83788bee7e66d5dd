import { preview } from "@segmentstream/errors";
import { isRecord } from "@segmentstream/schema/internal";
import type { ApiKeyConnection } from "../../define/builder-types.js";
import { requestIdIn } from "../../http/classify-answer.js";
import type { HttpClient } from "../../http/client-types.js";
import { HttpError, misuse } from "../../http/errors.js";
import { valueAt } from "../../paging/value-at.js";
import { numberAt, textAt } from "../common/answers.js";
import { bearerApi } from "../common/base.js";
import { answerTo, faultOf } from "./questions.js";
import type { Evaluation, EvaluationClient, EvaluationRequest, Question } from "./types.js";

export interface EvaluationOptions {
  /** Default: `"typesafe-ai/jev"`. */
  readonly model?: string;
}

type Questions = Readonly<Record<string, Question>>;

/**
 * Asks a model typed questions through Vercel AI Gateway, with the gateway's key as the secret `token`.
 *
 * @example
 * const { answers } = await connections.judge.evaluate({
 *   state: ticket,
 *   questions: { urgent: { type: "boolean", instructions: "Is the customer unable to work?" } },
 * });
 */
export const evaluation = <const Key extends string>(
  key: Key,
  { model = "typesafe-ai/jev" }: EvaluationOptions = {},
): ApiKeyConnection<Key, EvaluationClient> =>
  bearerApi(key, "Vercel AI Gateway", "https://ai-gateway.vercel.sh/v1/")
    .reads({ post: ["evaluate"] })
    .interpret(({ status }) => (status === 409 ? { kind: "failed" } : undefined))
    .testWith("credits")
    .extend((client) => ({
      evaluate: ((request: EvaluationRequest<Questions>) =>
        evaluate(key, client, model, request)) as EvaluationClient["evaluate"],
    }));

async function evaluate(
  key: string,
  client: HttpClient,
  usualModel: string,
  request: EvaluationRequest<Questions>,
): Promise<Evaluation<Questions>> {
  check(key, request);
  const { state, questions, model = usualModel, signal } = request;
  const json = { model, state, questions };
  const { status, headers, body } = await client.request("POST", "evaluate", { json, signal });
  const requestId = requestIdIn(headers) ?? textAt(body, "providerMetadata.gateway.generationId");
  const failure = (code: string, what: string, remedy: string) =>
    new HttpError({
      code,
      subject: { connection: key, ...(requestId && { request: requestId }) },
      message: `Connection "${key}": the model ${what}${requestId ? ` (request ${requestId})` : ""}.`,
      remedy,
      status,
      body,
      requestId,
    });

  const answers = Object.entries(questions).map(([name, question]) => {
    const given = valueAt(valueAt(body, "answers"), name);
    if (textAt(given, "type") === "refusal")
      throw failure("evaluation_refused", `refused to answer ${preview(name)}`, "Change the question, state or model.");
    const answer = answerTo(question, given);
    if (answer) return [name, answer];
    const what = `gave ${given ? preview(given) : "nothing"} for the ${question.type} question ${preview(name)}`;
    throw failure("invalid_response", what, "Check that the model is one for evaluation.");
  });
  return {
    answers: Object.fromEntries(answers),
    model: textAt(body, "model") ?? model,
    usage: { inputTokens: numberAt(body, "usage.inputTokens"), outputTokens: numberAt(body, "usage.outputTokens") },
    requestId,
  };
}

function check(key: string, request: unknown): void {
  const [state, questions] = [valueAt(request, "state"), valueAt(request, "questions")];
  if (typeof state !== "string" && (typeof state !== "object" || state === null))
    throw misuse(key, `The state to evaluate is ${preview(state)}.`, "Give text, an object or an array.");
  const remedy =
    'Give each a name, instructions and a type: "boolean", "choice" with criteria by option, or "score" with an array of them.';
  if (!isRecord(questions) || Object.keys(questions).length === 0) throw misuse(key, "There are no questions.", remedy);
  for (const [name, question] of Object.entries(questions)) {
    const fault = faultOf(question);
    if (fault) throw misuse(key, `The question ${preview(name)} ${fault}.`, remedy);
  }
}
