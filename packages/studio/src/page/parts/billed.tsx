import type { ComponentChild, ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useSession } from "../data/session.js";

interface Props {
  what: string;
  /** Given the cue to read again at, which on BigQuery never comes. */
  children(cue: string | undefined): ComponentChildren;
}

/** BigQuery bills for the columns that a query names, whatever its limit, so there nothing scans a table unasked. */
export function Billed({ what, children }: Props): ComponentChild {
  const { manifest, cue } = useSession();
  const [isWanted, setWanted] = useState(false);
  if (manifest.warehouse.kind !== "bigquery") return children(cue);
  if (isWanted) return children(undefined);
  return (
    <div class="notice" data-tone="plain">
      <div>Reading {what} scans the table, and BigQuery bills for that.</div>
      <button type="button" onClick={() => setWanted(true)}>
        Read {what}
      </button>
    </div>
  );
}
