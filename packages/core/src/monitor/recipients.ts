import type { Alert, AlertSender, Channel, Notifier } from "../define/alerts.js";
import type { Project } from "../plan/project.js";
import type { Recipient } from "./outbox.js";

/** Those of its target. A trial must not alarm those who watch production. */
export function notifiersOf({ definition, graph, setting, warehouse }: Project): Notifier[] {
  const isTrial = graph.targets.get(setting.target ?? "")?.options.exports === false;
  return definition.notifiers.filter(
    ({ options: { target } }) => !warehouse.isInMemory && (target === undefined ? !isTrial : target === setting.target),
  );
}

export const senderOf = (channel: Channel): AlertSender =>
  typeof channel === "function" ? { name: `The function ${channel.name || "of a channel"}`, send: channel } : channel;

export function channelsOf(project: Project): Recipient[] {
  const counts = new Map<string, number>();
  return notifiersOf(project).flatMap(({ kind, channel, options }): Recipient | [] => {
    if (kind !== "notify") return [];
    const [sender, { on }] = [senderOf(channel), options];
    const { name } = sender;
    const isListed = (event: Alert["event"] | undefined) => !on || !event || on.includes(event as never);
    // Alone, "recovered" can only mean all recoveries.
    const isOnlyEnds = on?.every((event) => event === "recovered");
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return {
      id: `${name} ${counts.get(name)}`,
      name,
      wants: ({ alert }) => alert !== undefined && isListed(alert.event) && (isOnlyEnds || isListed(alert.of)),
      send: ({ alert }, context) => sender.send(alert as Alert, context),
    };
  });
}

export const hooksOf = ({ graph }: Project): Recipient[] =>
  [...graph.schedules.values()].flatMap(({ name, onFailure }): Recipient | [] =>
    onFailure
      ? {
          id: `schedule ${name}`,
          name: `The onFailure() of schedule "${name}"`,
          subject: { schedule: name },
          isTriedOnce: true,
          wants: ({ failure }) => failure?.schedule === name,
          send: ({ failure }) => failure && onFailure(failure),
        }
      : [],
  );
