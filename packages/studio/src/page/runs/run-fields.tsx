import type { Partitions } from "@segmentstream/core";
import { plural } from "@segmentstream/errors";
import { addDays, describeKeys } from "@segmentstream/partitions/internal";
import type { ComponentChild } from "preact";
import type { RunRequest } from "../../protocol.js";
import { useSession } from "../data/session.js";

interface Props {
  request: RunRequest;
  change(changes: Partial<RunRequest>): void;
}

const formOf = (partitions: Partitions | undefined): string =>
  typeof partitions === "object" ? (Object.keys(partitions)[0] as string) : (partitions ?? "whole");

export function PartitionFields({
  proposed,
  request: { partitions },
  change,
}: Props & { proposed: Partitions | undefined }): ComponentChild {
  const { assets } = useSession().manifest;
  const keys = typeof proposed === "object" && "keys" in proposed ? proposed.keys : undefined;
  const today = new Date().toISOString().slice(0, 10);
  const forms: Record<string, [label: string, partitions: Partitions | undefined]> = {
    ...(keys && { keys: [`${plural(keys.length, "selected partition")}`, { keys }] }),
    stale: ["Whatever is missing or stale", "stale"],
    ...(assets.some(({ partitioning }) => partitioning?.calendar) && {
      latest: ["The newest days", { latest: 1 }],
      from: ["A range of days", { from: addDays(today, -7), to: addDays(today, -1) }],
    }),
    whole: ["Everything, if nothing is partitioned", undefined],
  };
  const chosen = typeof partitions === "object" ? partitions : {};
  return (
    <>
      <label>
        Build
        <select
          value={formOf(partitions)}
          onChange={(event) => change({ partitions: forms[event.currentTarget.value]?.[1] })}
        >
          {Object.entries(forms).map(([form, [label]]) => (
            <option key={form} value={form}>
              {label}
            </option>
          ))}
        </select>
      </label>
      {keys && "keys" in chosen && <p class="muted">{describeKeys(keys)}</p>}
      {typeof partitions === "object" && "latest" in partitions && (
        <label>
          How many days
          <input
            type="number"
            min="1"
            required
            value={partitions.latest || ""}
            onInput={(event) => change({ partitions: { latest: Number(event.currentTarget.value) } })}
          />
        </label>
      )}
      {typeof partitions === "object" && "from" in partitions && (
        <div class="pair">
          {(["from", "to"] as const).map((end) => (
            <label key={end}>
              {end === "from" ? "First day" : "Last day"}
              <input
                type="date"
                required
                defaultValue={partitions[end]}
                onChange={(event) => change({ partitions: { ...partitions, [end]: event.currentTarget.value } })}
              />
            </label>
          ))}
        </div>
      )}
    </>
  );
}

export function ParamFields({ request, change }: Props): ComponentChild {
  const { manifest, params: ofServer } = useSession();
  function set(name: string, value: string) {
    const given = Object.entries({ ...request.params, [name]: value }).filter(([, text]) => text !== "");
    change({ params: Object.fromEntries(given) });
  }
  return manifest.params.map(({ name, type, description }) => (
    <label key={name}>
      <span>
        {name} <span class="muted">{[type, description].filter(Boolean).join(" · ")}</span>
      </span>
      <input
        placeholder={ofServer.includes(name) ? "As given to the server" : "Leave it empty for its usual value"}
        onInput={(event) => set(name, event.currentTarget.value)}
      />
    </label>
  ));
}
