import type { Problem } from "@segmentstream/core";
import type { ComponentChild } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { AssetPage } from "./asset/asset-page.js";
import { linkTo, useRoute } from "./data/route.js";
import { useSession } from "./data/session.js";
import { AssetsView } from "./graph/assets-view.js";
import { Empty, ProblemBox, Stopping } from "./parts/states.js";
import { ThemeChoice } from "./parts/theme-choice.js";
import { ActiveRuns } from "./runs/active-runs.js";
import { RunList } from "./runs/run-list.js";
import { RunPage } from "./runs/run-page.js";
import { Connections } from "./views/connections.js";
import { DeadLetters } from "./views/dead-letters.js";
import { Schedules } from "./views/schedules.js";
import { Streams } from "./views/streams.js";

type Section = readonly [path: string, title: string, view: (name?: string, tab?: string) => ComponentChild];

const SECTIONS: readonly Section[] = [
  ["assets", "Assets", (name, tab) => (name ? <AssetPage key={name} name={name} tab={tab} /> : <AssetsView />)],
  ["runs", "Runs", (id) => (id ? <RunPage key={id} runId={id} /> : <RunList />)],
  ["schedules", "Schedules", () => <Schedules />],
  ["dead-letters", "Dead letters", (source) => <DeadLetters source={source} />],
  ["streams", "Streams", () => <Streams />],
  ["connections", "Connections", () => <Connections />],
];

export function Shell({ problem }: { problem: Problem | undefined }): ComponentChild {
  const { manifest, pulse } = useSession();
  const [current = "assets", name, tab] = useRoute();
  const [, title = "Not found", view] = SECTIONS.find(([path]) => path === current) ?? [];
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${name ?? title} · ${manifest.name}`;
    main.current?.focus();
    main.current?.scrollTo(0, 0);
  }, [current, name]);

  return (
    <div class="shell">
      <aside>
        <div class="brand">
          <img src="icon.svg" alt="" width="28" height="28" />
          <div>
            <strong title={manifest.name}>{manifest.name}</strong>
            <small title={manifest.warehouse.location}>
              {manifest.target !== null && `${manifest.target} · `}
              {manifest.warehouse.kind}
            </small>
          </div>
        </div>
        <nav aria-label="Sections">
          {SECTIONS.map(([path, label]) => (
            <a key={path} href={linkTo(path)} aria-current={path === current ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <ActiveRuns />
        <ThemeChoice />
      </aside>
      <main ref={main} tabIndex={-1}>
        {problem && <ProblemBox problem={problem} lead="What you see is from earlier." />}
        {pulse.isStopping && !problem && <Stopping />}
        {view ? view(name, tab) : <Empty title="There is no such page" />}
      </main>
    </div>
  );
}
