import type { RunSummary } from "@segmentstream/core";
import { durationText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import { elapsed, standingOf, titleOf } from "../data/format.js";
import { linkTo } from "../data/route.js";
import { useSession } from "../data/session.js";
import { useNow } from "../data/timers.js";
import { type Answer, useCall } from "../data/use-call.js";
import { Badge, numbers, Table, Time } from "../parts/basics.js";

/** The newest runs, asked for again whenever one begins or ends. */
export function useRuns(limit: number): Answer<readonly RunSummary[]> {
  const { pulse, cue } = useSession();
  return useCall("runs", { limit }, cue + pulse.active.map(({ runId, detached }) => [runId, detached]));
}

export function RunTable({ runs }: { runs: readonly RunSummary[] }): ComponentChild {
  const { active } = useSession().pulse;
  const now = useNow(runs.some(({ status }) => status === "running") ? 500 : null);
  return (
    <Table columns={["Run", "Status", "Job or assets", "Started", numbers("Took")]}>
      {runs.map((run) => (
        <tr key={run.runId}>
          <td class="mono nowrap">
            <a href={linkTo("runs", run.runId)}>{run.runId}</a>
          </td>
          <td>
            <Badge state={standingOf(run, active)} />
          </td>
          <td>{titleOf(run)}</td>
          <td>
            <Time at={run.startedAt} />
          </td>
          <td class="number">{durationText(elapsed(run, now))}</td>
        </tr>
      ))}
    </Table>
  );
}
