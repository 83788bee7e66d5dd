import type { ComponentChild } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { RunRequest } from "../protocol.js";
import { type Session, SessionContext } from "./data/session.js";
import { useRepeat } from "./data/timers.js";
import { useCall } from "./data/use-call.js";
import { Loading, ProblemBox } from "./parts/states.js";
import { RunDialog } from "./runs/run-dialog.js";
import { Shell } from "./shell.js";
import { SignIn } from "./views/sign-in.js";

export function App(): ComponentChild {
  const pulse = useCall("pulse", {});
  const isLockedOut = pulse.problem?.code === "unauthorized";
  useRepeat(isLockedOut ? null : 1000, pulse.reload);
  const isReachable = pulse.problem === undefined;
  const pipeline = useCall("pipeline", {}, `${pulse.data?.revision ?? 0} ${isReachable}`);
  const [proposal, setProposal] = useState<{ request: RunRequest; onStart: (() => void) | undefined }>();

  const instance = pulse.data?.instance;
  const firstInstance = useMemo(() => instance, [instance === undefined]);
  useEffect(() => {
    if (instance !== firstInstance) location.reload();
  }, [instance]);

  // The same object while nothing changes, so that a beat redraws nothing.
  const session = useMemo(
    (): Session | undefined =>
      pipeline.data &&
      pulse.data && {
        ...pipeline.data,
        pulse: pulse.data,
        cue: `${pulse.data.epoch} ${pulse.data.revision} ${isReachable}`,
        beat: pulse.reload,
        proposeRun: (request, onStart) => setProposal({ request, onStart }),
      },
    [pipeline.data, JSON.stringify(pulse.data), isReachable],
  );
  const shell = useMemo(() => <Shell problem={pulse.problem} />, [pulse.problem?.message]);

  if (isLockedOut) return <SignIn onToken={pulse.reload} />;
  const problem = pulse.problem ?? pipeline.problem;
  if (!session) return <main class="alone">{problem ? <ProblemBox problem={problem} /> : <Loading />}</main>;
  return (
    <SessionContext.Provider value={session}>
      {shell}
      {proposal && <RunDialog {...proposal} onClose={() => setProposal(undefined)} />}
    </SessionContext.Provider>
  );
}
