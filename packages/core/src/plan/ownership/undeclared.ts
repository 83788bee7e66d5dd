import type { TableRecord } from "@segmentstream/warehouse";
import { tableKey } from "@segmentstream/warehouse/internal";
import type { TablesReader } from "../../define/tables-reader.js";
import { exportKeeping } from "../delivery-tables.js";
import type { Project } from "../project.js";

/** The tables that the pipeline owns and that no asset names, not even an external, and no export keeps. */
export const undeclaredAmong = (project: Project, records: readonly TableRecord[]): TableRecord[] =>
  records.filter(
    ({ pipeline, table }) =>
      pipeline === project.name && !project.assetByTable.has(tableKey(table)) && !exportKeeping(project, table),
  );

/** The ids of the tables that a reader has loaded, and that it no longer lists. A renamed asset's is still listed. */
export function unlistedAmong(project: Project, reader: TablesReader, records: readonly TableRecord[]): string[] {
  const listed = [...project.graph.assets.values()].map(
    (asset) => asset.kind === "source" && asset.member?.of.reader === reader && asset.member.table.id,
  );
  return undeclaredAmong(project, records).flatMap(({ entries }) => {
    const member = entries.at(-1)?.fingerprint.parts?.member;
    return member?.reader === reader.name && !listed.includes(member.id) ? member.id : [];
  });
}
