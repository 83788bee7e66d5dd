import { plural } from "@segmentstream/errors";
import type { ComponentChild } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clock } from "../data/format.js";
import type { LogLine } from "./run-progress.js";

const PAGE = 500;

/** The newest lines. It keeps to the end unless it has been scrolled away. */
export function Log({ lines, namesSteps }: { lines: readonly LogLine[]; namesSteps?: boolean }): ComponentChild {
  const [most, setMost] = useState(PAGE);
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [lines.length]);
  return (
    <div
      class="card log mono"
      role="log"
      ref={box}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 8;
      }}
    >
      {lines.length > most && (
        <button type="button" onClick={() => setMost(most * 4)}>
          Show more of {plural(lines.length - most, "earlier line")}
        </button>
      )}
      {lines.slice(-most).map(({ sequence, time, level, step, message }) => (
        <p key={sequence} data-tone={level === "warn" ? "warn" : undefined}>
          <span class="muted">{clock(time)}</span>
          {namesSteps && step && <span class="muted">{step}</span>}
          <span class="verbatim">{level === "warn" ? `Warning: ${message}` : message}</span>
        </p>
      ))}
    </div>
  );
}
