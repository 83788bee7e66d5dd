import { createHash, randomUUID } from "node:crypto";
import { didYouMean, preview } from "@segmentstream/errors";
import { toJsonText } from "@segmentstream/schema";
import { isRecord } from "@segmentstream/schema/internal";
import { newestOf } from "../contract/additive.js";
import type { SchemaSnapshot } from "../contract/fields.js";
import { Findings, type Fit, isStorable, structFit, type Violation } from "./fit-payload.js";

const MAX_NAME_LENGTH = 256;
const ENVELOPE = new Set(["event_id", "event_type", "schema_version", "payload"]);

export interface Verdict {
  readonly id: string;
  readonly type: string | null;
  readonly version: number | null;
  /** Empty if the event is valid. */
  readonly violations: readonly Violation[];
  /** What the views read, as JSON text: the payload, with null for each value that does not fit its column. */
  readonly payload: string | null;
}

/** Whether a value can be an `event_id` or an `event_type`. */
export const isName = (value: unknown): value is string =>
  typeof value === "string" &&
  value !== "" &&
  (value.length <= MAX_NAME_LENGTH || [...value.slice(0, 2 * MAX_NAME_LENGTH + 1)].length <= MAX_NAME_LENGTH) &&
  isStorable(value);

const isVersion = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 1;

/** Validates events against a stream's active schemas. Its whole history says which columns the views have. */
export function eventValidator(
  schemas: readonly SchemaSnapshot[],
  history: readonly SchemaSnapshot[],
): (event: Record<string, unknown>) => Verdict {
  const columns = new Map(newestOf(history).map(({ name, fields }) => [name, structFit(fields)]));
  const undeclared = structFit([]);
  const types = new Map<string, Map<number, Fit>>();
  for (const { name, version, fields } of schemas)
    types.set(name, (types.get(name) ?? new Map()).set(version, structFit(fields)));

  function select(
    { event_type: type, schema_version: version }: Record<string, unknown>,
    findings: Findings,
  ): Fit | undefined {
    const versions = types.get(type as string);
    const fit = versions?.get(version as number);
    if (fit) return fit;
    if (type == null) findings.add("missing_selector", () => "event_type is missing.", "event_type");
    else if (!versions) {
      const near = isName(type) ? didYouMean(type, types.keys()) : "";
      findings.add(
        "unknown_schema",
        () => `${preview(type)} is not an event type of this stream.${near}`,
        "event_type",
      );
    }
    if (version == null) findings.add("missing_selector", () => "schema_version is missing.", "schema_version");
    else if (versions) {
      const active = [...versions.keys()].join(", ");
      const hint = typeof version === "string" ? " Send it as a number." : "";
      findings.add(
        "unknown_schema",
        () => `${preview(version)} is not an active version of "${type}", which has ${active}.${hint}`,
        "schema_version",
      );
    }
    return undefined;
  }

  return (event) => {
    const findings = new Findings();
    const id = idOf(event.event_id, findings);
    const fit = select(event, findings);
    if (event.payload == null)
      findings.add("missing_payload", () => `The event's fields belong in "payload".`, "payload");
    for (const name of Object.keys(event))
      if (!ENVELOPE.has(name)) findings.add("unknown_field", () => `${preview(name)} stands outside "payload".`, name);
    findings.path.push("payload");
    const { event_type: type, schema_version: version, payload } = event;
    if (payload != null) fit?.(payload, findings);
    const { violations } = findings;
    if (violations.length > 0) (columns.get(type as string) ?? undeclared)(payload, new Findings());
    return {
      id,
      type: isName(type) ? type : null,
      version: isVersion(version) ? version : null,
      violations,
      payload: isRecord(payload) ? toJsonText(payload) : null,
    };
  };
}

/** An id of the wrong kind still names its event, so that a retry is not a second one. */
function idOf(given: unknown, findings: Findings): string {
  if (isName(given)) return given;
  if (given == null) return randomUUID();
  findings.add(
    "invalid_value",
    () => `${preview(given)} is not a text of 1 to ${MAX_NAME_LENGTH} characters.`,
    "event_id",
  );
  if (typeof given === "object" || typeof given === "boolean" || given === "") return randomUUID();
  return typeof given !== "string" && isName(String(given))
    ? String(given)
    : createHash("sha256").update(String(given), "utf16le").digest("hex");
}
