import type { Problem } from "@segmentstream/core";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Api, Input, Output } from "../../protocol.js";
import { call } from "./client.js";

export interface Answer<Data> {
  /** The latest for this input. It stays while a newer one loads. */
  readonly data: Data | undefined;
  readonly problem: Problem | undefined;
  readonly isLoading: boolean;
  /** `refresh` has a route that keeps its reading go to the warehouse. */
  reload(more?: { refresh: true }): Promise<void>;
}

/** Calls a route, and again whenever its input or `cue` changes. */
export function useCall<Name extends keyof Api>(name: Name, input: Input<Name>, cue?: unknown): Answer<Output<Name>> {
  const key = JSON.stringify([name, input]);
  const [state, setState] = useState<{ key: string; data?: Output<Name>; problem?: Problem; isLoading: boolean }>();
  const latest = useRef(0);

  async function reload(more?: { refresh: true }) {
    const turn = ++latest.current;
    const kept = (old: typeof state) => (old?.key === key ? old : { key });
    setState((old) => ({ ...kept(old), isLoading: true }));
    const outcome = await call(name, { ...input, ...more }).then(
      (data) => ({ data, problem: undefined }),
      (problem: Problem) => ({ problem }),
    );
    if (turn === latest.current) setState((old) => ({ ...kept(old), ...outcome, isLoading: false }));
  }

  useEffect(() => void reload(), [key, cue]);
  const { data, problem, isLoading = true } = state?.key === key ? state : {};
  return { data, problem, isLoading, reload };
}
