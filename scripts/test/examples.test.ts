import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { importsUnder, packageOf } from "../imports.js";
import { isOurs, readJson } from "../workspace.js";
import { REPOSITORY } from "./support/scratch.js";

// Here every package resolves, so nothing else shows that a copy of an example would not install.
test.each(readdirSync(join(REPOSITORY, "examples")))("%s depends on the command and on what it imports", (name) => {
  const folder = join(REPOSITORY, "examples", name);
  const imported = importsUnder(folder).map(({ specifier }) => packageOf(specifier));
  const declared = Object.keys(readJson(join(folder, "package.json")).dependencies);
  expect(new Set(declared.filter(isOurs))).toEqual(new Set(["@segmentstream/cli", ...imported.filter(isOurs)]));
});
