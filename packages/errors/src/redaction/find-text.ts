/** A smaller number has too few digits to be a token. */
const LEAST_NUMBER = 1e11;

/** The first finding of `test` among the texts of any value: its strings, keys, bytes and long numbers, at any depth. */
export function findInTexts<Finding>(root: unknown, test: (text: string) => Finding | undefined): Finding | undefined {
  if (typeof root !== "object" || root === null) return testScalar(root, test);
  // A set is iterated up to its latest addition, and takes nothing twice.
  const objects = new Set<object>([root]);
  for (const object of objects) {
    for (const item of contentsOf(object)) {
      if (typeof item === "object" && item !== null) objects.add(item);
      else {
        const finding = testScalar(item, test);
        if (finding !== undefined) return finding;
      }
    }
  }
  return undefined;
}

function testScalar<Finding>(value: unknown, test: (text: string) => Finding | undefined): Finding | undefined {
  if (typeof value === "string") return test(value);
  const isLong = (typeof value === "number" || typeof value === "bigint") && value >= LEAST_NUMBER;
  return isLong ? test(String(value)) : undefined;
}

function contentsOf(object: object): Iterable<unknown> {
  if (Array.isArray(object) || object instanceof Set) return object;
  if (object instanceof Date) return [];
  if (object instanceof Map) return [...object.keys(), ...object.values()];
  if (object instanceof URL || object instanceof URLSearchParams || object instanceof String) return [String(object)];
  if (object instanceof ArrayBuffer || object instanceof Uint8Array) return [new TextDecoder().decode(object)];
  if (ArrayBuffer.isView(object)) return [];
  // Getters are not called, as they may do anything. An error's texts may be behind some.
  const own = Reflect.ownKeys(object).flatMap((key) => [key, Object.getOwnPropertyDescriptor(object, key)?.value]);
  return object instanceof Error ? [...own, object.message, object.stack] : own;
}
