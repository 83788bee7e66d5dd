import { useEffect, useRef, useState } from "preact/hooks";

/** Calls `work` with a pause between calls, while the page is in view. A null pause stops it. */
export function useRepeat(pauseMs: number | null, work: () => unknown): void {
  const latest = useRef(work);
  latest.current = work;
  useEffect(() => {
    if (pauseMs === null) return;
    let isOver = false;
    const next = () =>
      setTimeout(async () => {
        if (!isOver && !document.hidden) await latest.current();
        if (!isOver) next();
      }, pauseMs);
    next();
    return () => {
      isOver = true;
    };
  }, [pauseMs]);
}

/** The time, with a new rendering at each pause. */
export function useNow(pauseMs: number | null): number {
  const [, setCount] = useState(0);
  useRepeat(pauseMs, () => setCount((count) => count + 1));
  return Date.now();
}

/** A value once it has stopped changing, as when someone has stopped typing. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 250);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
