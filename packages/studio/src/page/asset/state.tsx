import type { AssetManifest, AssetStatus } from "@segmentstream/core";
import { describeKeys } from "@segmentstream/partitions/internal";
import type { ComponentChild } from "preact";
import type { Failure, Output } from "../../protocol.js";
import { few, plural } from "../data/format.js";
import { linkTo } from "../data/route.js";
import type { Answer } from "../data/use-call.js";
import { AsOf, WithReading } from "../parts/reading.js";
import { ProblemBox } from "../parts/states.js";
import { Partitions } from "./partitions.js";

const MOST_FAILURES = 3;

const MEANINGS: Record<AssetStatus["state"], string> = {
  fresh: "It was built from its present definition and inputs.",
  stale: "It needs to be built again.",
  missing: "It has not been built.",
  unknown: "Something else writes it, and it has no watermark to tell when.",
};

export function State({ asset, status }: { asset: AssetManifest; status: Answer<Output<"asset">> }): ComponentChild {
  const failures = status.data?.failures ?? [];
  const keysText = (keys: readonly string[]) => (asset.partitioning?.calendar ? describeKeys(keys) : few(keys, 6));
  const asOf = <AsOf answer={status} />;
  const isCut = asset.partitioning && status.data?.value && status.data.value.state !== "unknown";
  return (
    <>
      {!isCut && (
        <div class="toolbar">
          <span>
            {status.data?.value &&
              (asset.kind === "external" && status.data.value.state === "fresh"
                ? "Its writer has published it."
                : MEANINGS[status.data.value.state])}
          </span>
          <div class="actions">{asOf}</div>
        </div>
      )}
      <WithReading answer={status}>
        {(value) => (
          <>
            {isCut && <Partitions asset={asset} status={value} failures={failures} asOf={asOf} />}
            {value.reasons.map(({ reason, keys }) => (
              <div key={reason} class="notice" data-tone="warn">
                <div>
                  <strong>Stale because {reason}</strong>
                  <p class="muted">{keysText(keys)}</p>
                </div>
              </div>
            ))}
            {value.outside.length > 0 && (
              <p class="muted">The table also holds days outside its calendar: {keysText(value.outside)}.</p>
            )}
          </>
        )}
      </WithReading>
      {failures.slice(-MOST_FAILURES).reverse().map(FailureBox)}
      {failures.length > MOST_FAILURES && (
        <p class="muted">And {plural(failures.length - MOST_FAILURES, "earlier failure")}.</p>
      )}
    </>
  );
}

const FailureBox = ({ runId, step, error }: Failure): ComponentChild =>
  error && (
    <ProblemBox
      key={`${runId} ${step}`}
      problem={error}
      lead={
        <>
          {step} failed in <a href={linkTo("runs", runId)}>run {runId}</a>
        </>
      }
    />
  );
