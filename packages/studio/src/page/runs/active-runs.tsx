import { plural } from "@segmentstream/errors";
import { countText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import { standingOf, titleOf } from "../data/format.js";
import { linkTo } from "../data/route.js";
import { useSession } from "../data/session.js";

export const ActiveRuns = (): ComponentChild => (
  <section class="active-runs" aria-label="Runs under way">
    {useSession().pulse.active.map((run) => (
      <a key={run.runId} href={linkTo("runs", run.runId)}>
        <strong>{titleOf(run)}</strong>
        <progress value={run.finished} max={run.steps} />
        <small class="muted">
          {run.detached || run.waitsFor
            ? standingOf(run, [run])
            : `${countText(run.finished)} of ${plural(run.steps, "step")}`}
        </small>
      </a>
    ))}
  </section>
);
