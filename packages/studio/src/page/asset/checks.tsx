import type { AssetManifest } from "@segmentstream/core";
import type { ComponentChild } from "preact";
import { linkTo } from "../data/route.js";
import { useSession } from "../data/session.js";
import { useCall } from "../data/use-call.js";
import { Badge, Table, Time } from "../parts/basics.js";
import { Empty, Loaded } from "../parts/states.js";
import { SqlText } from "./sql.js";

export function Checks({ asset }: { asset: AssetManifest }): ComponentChild {
  const { manifest, cue } = useSession();
  const last = useCall("checks", { name: asset.name }, cue);
  const checks = manifest.checks.filter(({ on }) => on === asset.name);
  if (checks.length === 0) {
    return (
      <Empty title="It has no checks">
        Add one with <code>.check(…)</code>. Rows that break a check are not published.
      </Empty>
    );
  }
  const consequence = asset.kind === "external" ? "Its readers are skipped" : "Nothing is published";
  return (
    <>
      <Table columns={["Check", "Rule", "If it is broken", "Last result"]}>
        {checks.map(({ name, description, rule, warnOnly, sql }) => {
          const result = last.data?.results.find((each) => each.name === name);
          return (
            <tr key={name}>
              <td>
                {name}
                <p class="muted">{description}</p>
              </td>
              <td class="wide">
                <details>
                  <summary class="mono">{rule}</summary>
                  <SqlText sql={sql} />
                </details>
              </td>
              <td>{warnOnly ? "The run warns" : consequence}</td>
              <td>
                {result && <Badge state={result.status} />}
                <p class="muted verbatim">{result?.message}</p>
              </td>
            </tr>
          );
        })}
      </Table>
      <Loaded answer={last}>
        {(run) =>
          run ? (
            <p class="muted">
              The results cover only what <a href={linkTo("runs", run.runId)}>run {run.runId}</a> built:{" "}
              <Time at={run.startedAt} />
            </p>
          ) : (
            <p class="muted">No recent run has made these checks.</p>
          )
        }
      </Loaded>
    </>
  );
}
