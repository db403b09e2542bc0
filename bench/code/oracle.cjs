// Every named function, method, type and import that the TypeScript compiler finds, at any depth.
const fs = require("fs");
const ts = require(process.argv[2]);

function rows(path) {
  const file = ts.createSourceFile(path, fs.readFileSync(path, "utf8"), ts.ScriptTarget.Latest, true);
  const found = [];
  const text = (node) => (node ? node.getText(file) : null);
  const line = (node) => file.getLineAndCharacterOfPosition(node.getStart(file)).line + 1;
  const add = (kind, name, node, parameters = []) =>
    found.push([kind, name, line(node), parameters.map((each) => [
      (each.dotDotDotToken ? "..." : "") + text(each.name), text(each.type), text(each.initializer),
    ])]);
  const named = (node) => (node.name ? text(node.name).replace(/^["']|["']$/g, "") : "default");

  (function visit(node) {
    const value = node.initializer;
    const holds = ts.isVariableDeclaration(node) || ts.isPropertyDeclaration(node) || ts.isPropertyAssignment(node);
    if (ts.isConstructorDeclaration(node)) add("function", "constructor", node, node.parameters);
    else if (ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node) || ts.isMethodSignature(node) || ts.isAccessor(node))
      add("function", named(node), node.name || node, node.parameters);
    else if (holds && value && (ts.isArrowFunction(value) || ts.isFunctionExpression(value)))
      add("function", named(node), node.name, value.parameters);
    else if (ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node) || ts.isEnumDeclaration(node) || ts.isTypeAliasDeclaration(node))
      add("class", named(node), node.name || node);
    else if ((ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) && node.moduleSpecifier)
      add("import", node.moduleSpecifier.text, node);
    ts.forEachChild(node, visit);
  })(file);
  return found;
}

console.log(JSON.stringify(JSON.parse(fs.readFileSync(0, "utf8")).map(rows)));
