import { plural } from "@segmentstream/errors";
import { countText } from "@segmentstream/errors/internal";
import type { StreamActivity, StreamStatus } from "@segmentstream/events";
import type { ComponentChild } from "preact";
import { moment } from "../data/format.js";
import { useSession } from "../data/session.js";
import { useRepeat } from "../data/timers.js";
import { useCall } from "../data/use-call.js";
import { Badge, Facts, Header, Table, Time } from "../parts/basics.js";
import { Billed } from "../parts/billed.js";
import { AsOf, WithCachedRead } from "../parts/cached-read.js";
import { Empty, Loaded } from "../parts/states.js";

export function Streams(): ComponentChild {
  const answer = useCall("streams", {}, useSession().cue);
  useRepeat(3000, answer.reload);
  return (
    <>
      <Header title="Streams" />
      <Loaded answer={answer}>
        {(streams) =>
          streams.length === 0 ? (
            <Empty title="This pipeline has no event streams">
              They are declared in <code>events/events.ts</code>, beside the pipeline's file.
            </Empty>
          ) : (
            <>
              <Table columns={["Stream", "State", "Endpoint", "Schemas", "Write key", "Waiting for delivery"]}>
                {streams.map(Stream)}
              </Table>
              <Billed what="the counts">{(cue) => <Delivered cue={cue} />}</Billed>
            </>
          )
        }
      </Loaded>
    </>
  );
}

const Stream = ({
  key,
  state,
  endpoint,
  schemas,
  keyIssuedAt,
  backlogBytes,
  setAside,
}: StreamStatus): ComponentChild => (
  <tr key={key}>
    <td>{key}</td>
    <td>
      <Badge state={state} />
    </td>
    <td class="mono">{state !== "removed" && endpoint}</td>
    <td>{schemas.flatMap(({ name, version, active }) => (active ? `${name} v${version}` : [])).join(", ")}</td>
    <td>{keyIssuedAt ? "issued" : <span data-tone="warn">none yet</span>}</td>
    <td>
      {backlogBytes > 0 ? plural(backlogBytes, "byte") : <span class="muted">nothing</span>}
      {setAside > 0 && <p data-tone="bad">The warehouse refuses {plural(setAside, "event")}.</p>}
    </td>
  </tr>
);

function Delivered({ cue }: { cue: string | undefined }): ComponentChild {
  const answer = useCall("activity", {}, cue);
  return (
    <>
      <div class="toolbar apart">
        <h2>In the warehouse</h2>
        <div class="actions">
          <AsOf answer={answer} />
        </div>
      </div>
      <WithCachedRead answer={answer}>{(all) => all.map(Activity)}</WithCachedRead>
    </>
  );
}

const Activity = ({ key, events, invalid, lastReceivedAt, failures }: StreamActivity): ComponentChild => (
  <section key={key} class="card panel" aria-label={key}>
    <h2>{key}</h2>
    <Facts
      facts={{
        Events: countText(events),
        Invalid: countText(invalid),
        Newest: lastReceivedAt && <Time at={lastReceivedAt} />,
      }}
    />
    {failures.length === 0 ? (
      events > 0 && <p class="muted">No event has failed validation in the last 7 days.</p>
    ) : (
      <Table columns={["Received", "Event", "Recent validation failures"]}>
        {failures.map(({ eventId, eventType, receivedAt, errors }, index) => (
          <tr key={index}>
            <td class="nowrap">{moment(receivedAt)}</td>
            <td>
              {eventType ?? <i class="muted">no type</i>} <span class="muted mono">{eventId}</span>
            </td>
            <td>
              {errors.map(({ path, message }, at) => (
                <p key={at}>
                  {path && <code>{path}</code>} {message}
                </p>
              ))}
            </td>
          </tr>
        ))}
      </Table>
    )}
  </section>
);
