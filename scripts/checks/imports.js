// Holds each package's source, manifest and built declarations to the import table.
import { isBuiltin } from "node:module";
import { dirname, join, resolve, sep } from "node:path";
import { importsUnder, packageOf } from "../imports.js";
import { entryPoints, isOurs, readPackages, runtimeDependencies } from "../workspace.js";
import { isOptionalPeer, mayHaveDependencies, mayImport, mayImportInternals } from "./import-table.js";

const NOT_IN_TABLE = "the import table does not allow (scripts/checks/import-table.js)";
const idOf = (name) => name.split("/")[1];

export function check({ root = "." }) {
  const packages = readPackages(root);
  const entries = new Set(packages.flatMap(entryPoints).map(({ specifier }) => specifier));
  const faults = (imports, faultOf) =>
    imports.flatMap((found) => {
      const fault = faultOf(found);
      return fault ? `${found.file} imports "${found.specifier}", which ${fault}.` : [];
    });
  return packages.flatMap((own) => [
    ...runtimeDependencies(own.manifest).flatMap((name) => {
      const fault = dependencyFault(own, name);
      return fault ? `${own.name} depends on ${name}, which ${fault}.` : [];
    }),
    ...faults(importsUnder(join(own.path, "src")), (found) => sourceFault(own, found, entries)),
    ...faults(importsUnder(join(own.path, "dist"), /\.d\.ts$/), (found) => declarationFault(own, found)),
  ]);
}

function dependencyFault({ id, manifest }, name) {
  if (!mayHaveDependencies(id) || (isOurs(name) && !mayImport(id, idOf(name)))) return NOT_IN_TABLE;
  const isOptional = manifest.peerDependenciesMeta?.[name]?.optional && !manifest.dependencies?.[name];
  if (isOptionalPeer(name) && !isOptional) return "must be an optional peer";
}

function sourceFault({ id, path, manifest }, { file, specifier }, entries) {
  if (isBuiltin(specifier)) return undefined;
  if (specifier.startsWith("."))
    return resolve(dirname(file), specifier).startsWith(resolve(path) + sep) ? undefined : "is outside its package";
  const name = packageOf(specifier);
  const isInstalled = runtimeDependencies(manifest).includes(name);
  // A library that is only a development dependency gets bundled.
  if (!isOurs(name)) return isInstalled || manifest.devDependencies?.[name] ? undefined : "its package.json lacks";
  if (!mayImport(id, idOf(name))) return NOT_IN_TABLE;
  if (!entries.has(specifier)) return "is not an entry point";
  if (specifier.includes("/internal") && !mayImportInternals(id)) return NOT_IN_TABLE;
  if (!isInstalled) return "its package.json lacks";
}

/** Users have neither the libraries that we bundle, such as Effect, nor always the optional peers. */
function declarationFault({ manifest }, { specifier }) {
  if (specifier.startsWith(".") || isBuiltin(specifier) || manifest.dependencies?.[packageOf(specifier)]) return;
  return "users may not have installed. Keep its types out of the exports";
}
