import { countText } from "@segmentstream/errors/internal";
import type { ComponentChild } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { linkTo } from "../data/route.js";
import { useSession } from "../data/session.js";
import { useCall } from "../data/use-call.js";
import { Chip, Header } from "../parts/basics.js";
import { AsOf, ReadProblem } from "../parts/cached-read.js";
import { Empty, ProblemBox } from "../parts/states.js";
import { AssetTable } from "./asset-table.js";
import { Graph } from "./graph.js";
import { lineageOf } from "./lineage.js";
import { KEY_STATES } from "./tally.js";
import { Tiles } from "./tiles.js";

// Outside the view, so that they are still set on the way back from an asset.
let lastChoices = { search: "", state: "", form: "Graph" };

export function AssetsView(): ComponentChild {
  const { manifest, cue, proposeRun } = useSession();
  const status = useCall("status", {}, cue);
  const [choices, setChoices] = useState(lastChoices);
  const { search, state, form } = choices;
  const choose = (changes: Partial<typeof choices>) => {
    lastChoices = { ...lastChoices, ...changes };
    setChoices(lastChoices);
  };
  const view = useRef<HTMLDivElement>(null);
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== "/" || (event.target as Element).closest("input, select, dialog")) return;
      event.preventDefault();
      box.current?.select();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  const tallies = new Map(status.data?.value?.map((tally) => [tally.asset, tally]));
  const wanted = search.trim().toLowerCase();
  const found = manifest.assets.filter(
    ({ name, description, storage }) =>
      [name, description, storage?.table].some((text) => text?.toLowerCase().includes(wanted)) &&
      (state === "" || tallies.get(name)?.state === state),
  );
  const names = found.map(({ name }) => name);
  const related = lineageOf(manifest.assets, names);
  const isNarrowed = wanted !== "" || state !== "";

  /** Goes to the asset of that very name, or else to the first match. */
  function leaveSearch(event: KeyboardEvent) {
    if (event.isComposing || !(event.key === "ArrowDown" || (event.key === "Enter" && isNarrowed))) return;
    event.preventDefault();
    const links = [...(view.current?.querySelectorAll("a") ?? [])];
    const linkAmong = (assets: string[]) => {
      const targets = new Set(assets.map((name) => linkTo("assets", name)));
      return links.find(({ hash }) => targets.has(hash));
    };
    const link = linkAmong(names.filter((name) => name.toLowerCase() === wanted)) ?? linkAmong(names);
    if (event.key === "Enter") link?.click();
    else link?.focus();
  }

  return (
    <div ref={view} class={form === "Graph" ? "fills" : "stack"}>
      <Header title="Assets">
        <AsOf answer={status} />
        <button
          type="button"
          class="primary"
          disabled={manifest.assets.length === 0}
          onClick={() => proposeRun({ partitions: "stale" })}
        >
          New run
        </button>
      </Header>
      <ReadProblem answer={status} />
      {status.problem && !status.data && <ProblemBox problem={status.problem} onRetry={status.reload} />}
      <div class="toolbar">
        <input
          ref={box}
          type="search"
          aria-label="Search assets"
          placeholder="Search assets ( / )"
          value={search}
          onKeyDown={leaveSearch}
          onInput={(event) => choose({ search: event.currentTarget.value })}
        />
        {KEY_STATES.map((each) => {
          const number = [...tallies.values()].filter((tally) => tally.state === each).length;
          return (
            (number > 0 || each === state) && (
              <Chip
                key={each}
                state={each}
                isPressed={each === state}
                onClick={() => choose({ state: each === state ? "" : each })}
              >
                {countText(number)} {each}
              </Chip>
            )
          );
        })}
        <span class="muted" role="status">
          {isNarrowed &&
            `${countText(found.length)} of ${countText(manifest.assets.length)}${form !== "Graph" || related.size === found.length ? "" : ", with their lineage"}`}
        </span>
        <div class="segments actions">
          {["Graph", "Tiles", "List"].map((label) => (
            <button key={label} type="button" aria-pressed={form === label} onClick={() => choose({ form: label })}>
              {label}
            </button>
          ))}
        </div>
      </div>
      {manifest.assets.length === 0 ? (
        <Empty title="This pipeline has no assets">
          Add one with <code>.source(…)</code>, and start the server again.
        </Empty>
      ) : found.length === 0 ? (
        <Empty title="No asset matches" />
      ) : form === "Tiles" ? (
        <Tiles assets={found} tallies={tallies} />
      ) : form === "List" ? (
        <AssetTable assets={found} tallies={tallies} />
      ) : (
        <Graph
          assets={manifest.assets.filter(({ name }) => related.has(name))}
          tallies={tallies}
          found={isNarrowed ? new Set(names) : undefined}
        />
      )}
    </div>
  );
}
