import { type FoundColumn, identifier, literal } from "@segmentstream/warehouse/local";

export type FoundType = FoundColumn["type"];

/** The items of a list, the keys and values of a map, or the fields of a struct. */
export function childrenOf(type: FoundType): FoundColumn[] {
  if ("entryNames" in type)
    return type.entryNames.map((name, index) => ({ name, type: type.entryTypes[index] as FoundType }));
  if (!("valueType" in type)) return [];
  const value = { name: "value", type: type.valueType };
  return "keyType" in type ? [{ name: "key", type: type.keyType }, value] : [value];
}

/** SQL for a value with `change` applied to each of its children. It is `value` itself if that changes none. */
export function mapChildren(
  value: string,
  type: FoundType,
  change: (sql: string, child: FoundColumn, index: number) => string,
): string {
  const item = `_ss_child${String(type).length}`;
  const isStruct = "entryNames" in type;
  const children = childrenOf(type).map((child, index) => {
    const before =
      isStruct || "keyType" in type ? `struct_extract(${isStruct ? value : item}, ${literal(child.name)})` : item;
    return { name: child.name, before, after: change(before, child, index) };
  });
  if (children.every(({ before, after }) => before === after)) return value;
  const packed = `struct_pack(${children.map(({ name, after }) => `${identifier(name)} := ${after}`).join(", ")})`;
  if (isStruct) return `case when ${value} is not null then ${packed} end`;
  if ("keyType" in type) return `map_from_entries(list_transform(map_entries(${value}), lambda ${item}: ${packed}))`;
  return `list_transform(${value}, lambda ${item}: ${children[0]?.after})`;
}
