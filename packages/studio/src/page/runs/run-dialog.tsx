import { plural } from "@segmentstream/errors";
import { countText } from "@segmentstream/errors/internal";
import { describeKeys } from "@segmentstream/partitions/internal";
import type { ComponentChild } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { MissingInput, RunRequest } from "../../protocol.js";
import { call } from "../data/client.js";
import { few } from "../data/format.js";
import { goTo } from "../data/route.js";
import { useSession } from "../data/session.js";
import { useSettled } from "../data/timers.js";
import { useCall } from "../data/use-call.js";
import { ProblemBox } from "../parts/states.js";
import { useAction } from "../parts/use-action.js";
import { ParamFields, PartitionFields } from "./run-fields.js";

interface Props {
  request: RunRequest;
  onStart: (() => void) | undefined;
  onClose(): void;
}

/** Shows what a run would do, and starts it. */
export function RunDialog({ request: proposed, onStart, onClose }: Props): ComponentChild {
  const { manifest } = useSession();
  const [request, setRequest] = useState(proposed);
  const change = (changes: Partial<RunRequest>) => setRequest((old) => ({ ...old, ...changes }));
  const { isBusy, failure, attempt } = useAction();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();

  function start(event: Event) {
    event.preventDefault();
    void attempt(async () => {
      const { runId } = await call("start", request);
      close();
      if (onStart) onStart();
      else goTo("runs", runId);
    });
  }

  const reach = (name: "withUpstream" | "withDownstream", label: string) => (
    <label class="tick">
      <input
        type="checkbox"
        checked={request[name] ?? false}
        onChange={(event) => change({ [name]: event.currentTarget.checked })}
      />
      {label}
    </label>
  );

  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="run-title">
      <form onSubmit={start}>
        <h1 id="run-title">{request.select ? `Run ${few(request.select)}` : "New run"}</h1>
        {request.select ? (
          <div>
            {reach("withUpstream", "Also what it depends on")}
            {reach("withDownstream", "Also what depends on it")}
          </div>
        ) : (
          <label>
            Assets
            <select
              value={request.job ?? ""}
              onChange={(event) => change({ job: event.currentTarget.value || undefined })}
            >
              <option value="">All assets</option>
              {manifest.jobs.map(({ name }) => (
                <option key={name} value={name}>
                  Job {name}
                </option>
              ))}
            </select>
          </label>
        )}
        <PartitionFields proposed={proposed.partitions} request={request} change={change} />
        <ParamFields request={request} change={change} />
        <Preview request={request} />
        {failure}
        <div class="actions">
          <button type="button" onClick={close}>
            Close
          </button>
          <button type="submit" class="primary" aria-disabled={isBusy}>
            {isBusy ? "Starting…" : "Start run"}
          </button>
        </div>
      </form>
    </dialog>
  );
}

function Preview({ request }: { request: RunRequest }): ComponentChild {
  const { data, problem } = useCall("plan", useSettled(request));
  if (problem && problem.code !== "warehouse_busy") return <ProblemBox problem={problem} />;
  const steps = data?.assets.reduce((sum, each) => sum + each.steps, 0);
  return (
    <>
      <div class="preview" role="status">
        {problem ? (
          <span class="muted">The warehouse is busy, so what is stale cannot be told just now.</span>
        ) : !data ? (
          <span class="muted">Planning…</span>
        ) : (
          <>
            <strong>
              {steps ? `${plural(steps, "step")} of ${plural(data.assets.length, "asset")}` : "There is nothing to do"}
            </strong>
            <p class="muted">
              {few(
                data.assets.map(({ asset, steps }) => (steps > 1 ? `${asset} (${countText(steps)})` : asset)),
                12,
              )}
            </p>
            {data.leftOut.map(({ asset, reason, remedy }) => (
              <p key={asset + reason} class="muted">
                {remedy ? `${asset} stays ${reason}. ${remedy}` : `Leaves out ${asset}: ${reason}.`}
              </p>
            ))}
          </>
        )}
      </div>
      {data && data.missingInputs.length > 0 && <MissingInputs inputs={data.missingInputs} request={request} />}
    </>
  );
}

const MOST_INPUTS = 3;

const MissingInputs = ({
  inputs,
  request,
}: {
  inputs: readonly MissingInput[];
  request: RunRequest;
}): ComponentChild => (
  <div class="notice" data-tone="warn" role="alert">
    <div>
      <strong>Steps will fail for want of an input</strong>
      {inputs.slice(0, MOST_INPUTS).map(({ asset, keys }) => (
        <p key={asset}>
          {asset} has not been built{keys.length > 0 && ` for ${describeKeys(keys)}`}.
        </p>
      ))}
      {inputs.length > MOST_INPUTS && <p>The same goes for {plural(inputs.length - MOST_INPUTS, "more input")}.</p>}
      <p class="muted">
        {request.select && !request.withUpstream
          ? "Tick “Also what it depends on” to build what is missing in this run."
          : "Build what is missing first."}
      </p>
    </div>
  </div>
);
