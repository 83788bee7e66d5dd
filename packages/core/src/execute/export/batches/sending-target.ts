import { listNames, PipelineError } from "@segmentstream/errors";
import type { BatchDestination } from "../../../define/batch-destination.js";
import type { Project } from "../../../plan/project.js";

const sendingTargets = ({ graph }: Project): string[] =>
  [...graph.targets].flatMap(([name, { options }]) => (options.exports === true ? [name] : []));

export const maySend = (target: string | null, project: Project): boolean =>
  target === null ? sendingTargets(project).length === 0 : sendingTargets(project).includes(target);

/** An API records no owner, so nothing else would stop a developer's warehouse from sending production's rows a second time. */
export function requireTargetSends({ id }: BatchDestination, project: Project): void {
  const { target } = project.setting;
  if (maySend(target, project)) return;
  const [message, remedy] =
    target === null
      ? [
          `This run has no target, and would send ${id} the rows that ${listNames(sendingTargets(project))} may also send.`,
          "Choose one with --target, or look at the rows with --output DIR.",
        ]
      : [
          `The target "${target}" does not say whether it may send rows to ${id}.`,
          "Give it exports: true to send them, or exports: false to leave exports out.",
        ];
  throw new PipelineError({ code: "target_may_not_send", subject: { destination: id }, message, remedy });
}
