import { countText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import { useSession } from "../data/session.js";
import { Header } from "../parts/basics.js";
import { Empty, Loaded } from "../parts/states.js";
import { RunTable, useRuns } from "./run-table.js";

const LIMITS = [50, 250, 1000];

export function RunList(): ComponentChild {
  const { proposeRun } = useSession();
  const [limit = 0, setLimit] = useState(LIMITS[0]);
  const answer = useRuns(limit + 1);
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
              <RunTable runs={runs.slice(0, limit)} />
              {runs.length > limit &&
                (next ? (
                  <button type="button" onClick={() => setLimit(next)}>
                    Show older runs
                  </button>
                ) : (
                  <p class="muted">
                    These are the newest {countText(limit)}. <code>segmentstream runs list --limit N</code> has the
                    rest.
                  </p>
                ))}
            </>
          )
        }
      </Loaded>
    </>
  );
}
