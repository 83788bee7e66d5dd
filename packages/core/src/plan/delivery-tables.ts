// The tables in which exports keep what they have sent to batch destinations.
import type { TableName } from "@segmentstream/warehouse";
import { LEDGER_SCHEMA } from "@segmentstream/warehouse/internal";
import type { BatchDestination } from "../define/batch-destination.js";
import type { AssetDefinition, ExportDefinition } from "../define/definitions.js";
import { digest } from "./digest.js";
import { textOf } from "./fingerprint/fingerprint.js";
import type { Project } from "./project.js";

/** With `changes()`, the rows that a destination has and those on their way to it. Without, only a place for dead letters. */
export type DeliveryTable = "delivered" | "outbox" | "refused";

const kindsOf = ({ changes }: ExportDefinition): DeliveryTable[] => (changes ? ["delivered", "outbox"] : ["refused"]);
const schemaOf = ({ warehouse }: Project): string => `${warehouse.prefix}${LEDGER_SCHEMA}_exports`;
const short = (text: string): string => digest(text).slice(0, 10);

const batchedOf = (asset: AssetDefinition): BatchDestination[] =>
  asset.kind === "export" ? asset.routes.flatMap(({ batched }) => batched ?? []) : [];

export const sendsBatches = (asset: AssetDefinition): asset is ExportDefinition => batchedOf(asset).length > 0;

/** The name under which an export's deliveries are remembered. */
export const deliveryNameOf = ({ name, changes }: ExportDefinition): string => changes?.name ?? name;

/** The parameters that a destination may read. */
export const paramsOf = (
  { params = [] }: BatchDestination,
  all: Readonly<Record<string, unknown>>,
): Record<string, unknown> => Object.fromEntries(params.toSorted().map((name) => [name, all[name]]));

/** How a table's name begins, whatever the values of the parameters. */
function stemOf(exported: ExportDefinition, { id, params }: BatchDestination, kind: DeliveryTable): string {
  const name = String(deliveryNameOf(exported));
  const readable = name.toLowerCase().replace(/[^a-z0-9]+/g, "_");
  const place = [id, ...(params ?? []).toSorted()].join("\n");
  return `${kind}_${readable.slice(0, 20)}_${short(name)}_${short(place)}_`;
}

/** A 1 and a "1" name the same list. */
const asTexts = (params: Record<string, unknown>) =>
  Object.values(params).map((value) => (typeof value === "object" ? value : String(value)));

/** Its name has at most 63 bytes. It leaves out the pipeline's, so that a renamed pipeline can take it over. */
export const deliveryTableOf = (
  project: Project,
  exported: ExportDefinition,
  destination: BatchDestination,
  kind: DeliveryTable,
): TableName => ({
  schema: schemaOf(project),
  name: stemOf(exported, destination, kind) + short(textOf(asTexts(paramsOf(destination, project.setting.params)))),
});

export const outboxOf = ({ schema, name }: TableName): TableName => ({
  schema,
  name: name.replace(/^delivered/, "outbox"),
});

/** Those that a step of an asset may write. */
export const deliveryTablesOf = (project: Project, asset: AssetDefinition): TableName[] =>
  sendsBatches(asset)
    ? batchedOf(asset).flatMap((each) => kindsOf(asset).map((kind) => deliveryTableOf(project, asset, each, kind)))
    : [];

/** The export whose table this is, under any values of the parameters. */
export function exportKeeping(project: Project, { schema, name }: TableName): ExportDefinition | undefined {
  if (schema !== schemaOf(project)) return undefined;
  return [...project.graph.assets.values()]
    .filter(sendsBatches)
    .find((exported) =>
      batchedOf(exported).some((each) =>
        kindsOf(exported).some((kind) => name.startsWith(stemOf(exported, each, kind))),
      ),
    );
}

export const isOfSameKind = (a: TableName, b: TableName): boolean =>
  a.schema === b.schema && a.name.split("_")[0] === b.name.split("_")[0];

/** Whether two tables are for one destination with the same parameters, whichever exports they belong to. */
export const isForSameDestination = (a: TableName, b: TableName): boolean =>
  String(a.name.split("_").slice(-2)) === String(b.name.split("_").slice(-2));
