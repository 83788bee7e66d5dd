// Finds the error codes in the packages' source by syntax alone, since a type checker would take a minute.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";

const CODE = /^[a-z0-9_*]+$/;

function nodesOf(file: ts.SourceFile): ts.Node[] {
  const nodes: ts.Node[] = [];
  const visit = (node: ts.Node): void => {
    nodes.push(node);
    node.forEachChild(visit);
  };
  visit(file);
  return nodes;
}

const nameOf = (node: ts.Node): string | undefined => {
  const name = ts.isIdentifier(node) ? node : (node as ts.NamedDeclaration).name;
  return name && (ts.isIdentifier(name) || ts.isPrivateIdentifier(name)) ? name.text : undefined;
};

/** The texts that an expression or a type may be. A template has `*` for each hole. */
function textsOf(node: ts.Node | undefined): string[] {
  if (!node) return [];
  if (ts.isStringLiteralLike(node)) return [node.text];
  if (ts.isTemplateExpression(node))
    return [[node.head, ...node.templateSpans.map((span) => span.literal)].map((part) => part.text).join("*")];
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse].flatMap(textsOf);
  if (ts.isBinaryExpression(node)) return [node.left, node.right].flatMap(textsOf);
  if (ts.isParenthesizedExpression(node) || ts.isAsExpression(node)) return textsOf(node.expression);
  if (ts.isUnionTypeNode(node)) return node.types.flatMap(textsOf);
  return ts.isLiteralTypeNode(node) ? textsOf(node.literal) : [];
}

type Taker = [name: string, position: number];

/** The functions and classes that have a parameter named `code`. */
function takersOf(nodes: ts.Node[]): Taker[] {
  return nodes.flatMap((node): Taker[] => {
    if (!ts.isParameter(node) || nameOf(node) !== "code") return [];
    const name = nameOf(node.parent) ?? nameOf(node.parent.parent);
    return name ? [[name, node.parent.parameters.indexOf(node)]] : [];
  });
}

function codesAt(node: ts.Node, nodes: ts.Node[], takers: Taker[]): string[] {
  if (ts.isCallExpression(node) || ts.isNewExpression(node)) {
    const callee = nameOf(node.expression);
    return takers.filter(([name]) => name === callee).flatMap(([, position]) => textsOf(node.arguments?.[position]));
  }
  if (ts.isPropertyAccessExpression(node) || nameOf(node) !== "code") return [];

  if (ts.isNamedTupleMember(node)) {
    const position = (node.parent as ts.TupleTypeNode).elements.indexOf(node);
    const table = ts.findAncestor(node, ts.isVariableDeclaration);
    return nodes
      .filter(ts.isArrayLiteralExpression)
      .filter((row) => ts.findAncestor(row, (above) => above === table))
      .flatMap((row) => textsOf(row.elements[position]));
  }
  const { initializer, type } = node as ts.VariableDeclaration;
  const keysOf = type?.getText().match(/^keyof typeof (\w+)$/)?.[1];
  if (!keysOf) return [initializer, type].flatMap(textsOf);
  return nodes
    .filter(ts.isPropertyAssignment)
    .filter((entry) => ts.findAncestor(entry, ts.isVariableDeclaration)?.name.getText() === keysOf)
    .map((entry) => entry.name.getText());
}

/** Whatever is given to a property, variable, parameter or tuple member named `code`, or is listed in its type. */
export function errorCodesIn(sources: readonly string[]): string[] {
  const files = sources.map((text) => nodesOf(ts.createSourceFile("source.ts", text, ts.ScriptTarget.Latest, true)));
  const takers = files.flatMap(takersOf);
  const texts = files.flatMap((nodes) => nodes.flatMap((node) => codesAt(node, nodes, takers)));
  return [...new Set(texts)].filter((text) => CODE.test(text));
}

export const sourcesIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".ts"))
    .map((name) => readFileSync(join(folder, name), "utf8"));
