import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import { count, duration, elapsed, titleOf } from "../data/format.js";
import { linkTo } from "../data/route.js";
import { useSession } from "../data/session.js";
import { useNow } from "../data/timers.js";
import { useCall } from "../data/use-call.js";
import { Badge, Header, numbers, Table, Time } from "../parts/basics.js";
import { Empty, Loaded } from "../parts/states.js";

const LIMITS = [50, 250, 1000];

export function RunList(): ComponentChild {
  const { pulse, cue, proposeRun } = useSession();
  const [limit = 0, setLimit] = useState(LIMITS[0]);
  const answer = useCall("runs", { limit: limit + 1 }, cue + pulse.active.map(({ runId }) => runId));
  const now = useNow(pulse.active.length > 0 ? 500 : null);
  const next = LIMITS.find((each) => each > limit);
  return (
    <>
      <Header title="Runs">
        <button type="button" class="primary" onClick={() => proposeRun({ partitions: "stale" })}>
          New run
        </button>
      </Header>
      <Loaded answer={answer}>
        {(runs) =>
          runs.length === 0 ? (
            <Empty title="Nothing has run yet">
              Runs appear here whether they start from this page, a schedule or the command line.
            </Empty>
          ) : (
            <>
              <Table columns={["Run", "Status", "Job or assets", "Started", numbers("Took")]}>
                {runs.slice(0, limit).map((run) => (
                  <tr key={run.runId}>
                    <td class="mono nowrap">
                      <a href={linkTo("runs", run.runId)}>{run.runId}</a>
                    </td>
                    <td>
                      <Badge state={run.status} />
                    </td>
                    <td>{titleOf(run)}</td>
                    <td>
                      <Time at={run.startedAt} />
                    </td>
                    <td class="number">{duration(elapsed(run, now))}</td>
                  </tr>
                ))}
              </Table>
              {runs.length > limit &&
                (next ? (
                  <button type="button" onClick={() => setLimit(next)}>
                    Show older runs
                  </button>
                ) : (
                  <p class="muted">
                    These are the newest {count(limit)}. <code>segmentstream runs list --limit N</code> has the rest.
                  </p>
                ))}
            </>
          )
        }
      </Loaded>
    </>
  );
}
