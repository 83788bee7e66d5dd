import type { Problem } from "@segmentstream/core";
import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import { useSession } from "../data/session.js";
import { ProblemBox } from "./states.js";

export interface Action {
  readonly isBusy: boolean;
  /** Why the last try failed, to be shown. */
  readonly failure: ComponentChild;
  /** Does nothing while an earlier try is under way. */
  attempt(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const { beat } = useSession();
  const [{ isBusy, problem }, setState] = useState<{ isBusy: boolean; problem?: Problem }>({ isBusy: false });
  return {
    isBusy,
    failure: problem && <ProblemBox problem={problem} />,
    async attempt(work) {
      if (isBusy) return;
      setState({ isBusy: true });
      const problem = await work().then(
        () => undefined,
        (error: Problem) => error,
      );
      await beat();
      setState({ isBusy: false, problem });
    },
  };
}
