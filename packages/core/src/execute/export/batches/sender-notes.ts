// The state folder notes which of its targets have sent rows where. Unlike the record, a note outlasts its warehouse.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeStateFile } from "@segmentstream/runtime/internal/state-files";
import type { TableName } from "@segmentstream/warehouse";
import { digest } from "../../../plan/digest.js";
import type { Project, Setting } from "../../../plan/project.js";

const FORMAT = 1;

export type TargetFolder = Pick<Setting, "target" | "stateDir">;

const noteOf = ({ name }: Project, table: TableName, { stateDir }: TargetFolder): string =>
  join(stateDir, "deliveries", `${digest(`${name} ${table.name}`).slice(0, 16)}.json`);

export const hasNote = (project: Project, table: TableName, folder: TargetFolder): boolean =>
  existsSync(noteOf(project, table, folder));

export function writeNote(project: Project, table: TableName): void {
  const { setting, warehouse } = project;
  // A warehouse in memory is meant to forget.
  if (typeof warehouse.identity === "symbol" || hasNote(project, table, setting)) return;
  writeStateFile(setting.stateDir, noteOf(project, table, setting), FORMAT, { table: table.name });
}

export const removeNote = (project: Project, table: TableName): void =>
  rmSync(noteOf(project, table, project.setting), { force: true });

/** That of the runs with no target, and then those of the targets that have run. */
export function targetFolders({ setting: { target, stateDir } }: Project): TargetFolder[] {
  const root = target === null ? stateDir : dirname(dirname(stateDir));
  const targets = join(root, "targets");
  const names = existsSync(targets) ? readdirSync(targets) : [];
  return [{ target: null, stateDir: root }, ...names.map((name) => ({ target: name, stateDir: join(targets, name) }))];
}
