"""JavaScript and TypeScript, with or without JSX. Their grammars share nearly every node."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tree_sitter import Node

from openmemo.code import facts
from openmemo.code.facts import Class, Function, Import, Parameter
from openmemo.code.languages import Aliases, Language
from openmemo.code.layout import Layout, joined
from openmemo.code.syntax import BOUNDARY, SPACE, Reader, qualified
from openmemo.jsonc import plain

FUNCTIONS = {"function_declaration", "generator_function_declaration", "function_signature"}
FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
METHODS = {"method_definition", "method_signature", "abstract_method_signature"}
CLASSES = {"class_declaration", "abstract_class_declaration", "class"}
TYPES = {"interface_declaration": "interface", "enum_declaration": "enum", "type_alias_declaration": "type_alias"}
WRAPPERS = {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"}
BLOCKS = {"statement_block", "switch_case", "switch_default", "ERROR"}
# Whatever has a definition inside it has one of these, so most of the tree need not be visited.
MAY_DEFINE = re.compile(rb"=>|function|class\b|\)\s*[{:]|interface |enum |type ")
DECORATOR, COMMA, BLANK = re.compile(b"@"), re.compile(b","), re.compile(rb"[\s\x10]*")
FILLER = re.compile(rb"""[=:<(]\s*(\|)|(\{(?: +|["']\x01["'])\})""")
IMPORTED_TYPE = re.compile(rb"""(?<=typeof )import\([^()\n]*\)|import\([^()\n]*\)(?=\.[A-Z])""")
MODIFIER = re.compile(rb"(?<=export )type(?= \*)|(?:(?<=<)|(?<=, ))(?:in out|in|out)(?= [A-Z])")
COMPONENT_MAKERS = re.compile(rb"(?:React\.)?(?:memo|forwardRef)")
LOADING = re.compile(rb"(?:require|import)\s*\(")
EXPORTS = re.compile(r"(?:module\.)?exports\.([\w$]+)")
PROTOTYPE = re.compile(r"([\w$]+)\.prototype\.([\w$]+)")
SUFFIXES = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
CONFIGURATIONS = ("tsconfig.json", "tsconfig.base.json", "tsconfig.app.json", "jsconfig.json")


class Place(NamedTuple):
    """Where a definition stands, and the node that it begins with, such as its `export`."""

    scope: str
    first: Node
    exported: bool = False
    owner: str | None = None
    prefix: str = ""  # For the second name in one declaration, its `export const`.


class ScriptReader(Reader):
    literals = frozenset({"string", "template_string", "regex"})
    holding_statements = frozenset(
        {"program", "statement_block", "class_body", "switch_body", "switch_case", "switch_default", "object_type"}
        | {"interface_body"}
    )
    needing_semicolons = frozenset({"for_statement"})
    needing_no_parentheses = frozenset(
        {"variable_declarator", "assignment_expression", "return_statement", "throw_statement", "arguments", "pair"}
        | {"arrow_function", "array", "jsx_expression", "expression_statement", "public_field_definition"}
    )

    def read(self) -> None:
        self.join_decorators()
        self.drop_fillers()
        statements = self.parts(self.root)
        self.exported_later = {name for statement in statements for name in self.names_exported_by(statement)}
        self.statements(statements, "")
        for found in LOADING.finditer(self.plain):
            if (call := self.at(*found.span())) and call.type == "call_expression":
                self.loaded(call)
        self.imports.sort(key=lambda imported: imported.line)

    def simplified(self) -> bytes:
        data = IMPORTED_TYPE.sub(lambda found: b"_" * len(found[0]), self.data.replace(b"&", b"|"))
        return MODIFIER.sub(lambda found: b" " * len(found[0]), data)

    def drop_fillers(self) -> None:
        """The bar before a union's first member; and in JSX, a comment's braces and a spelled-out space."""
        for found in FILLER.finditer(bytes(self.plain)):
            start, end = found.span(found.lastindex or 0)
            node = self.at(start, end)
            if node and node.type in ("union_type", "jsx_expression") and node.start_byte == start:
                self.plain[start:end] = b" " * (end - start)

    def join_decorators(self) -> None:
        """The line break after one does not end a statement."""
        for start in [found.start() for found in DECORATOR.finditer(self.plain)]:
            node = self.at(start, start + 1)
            if node and node.type == "decorator" and (gap := BLANK.match(self.plain, node.end_byte)):
                self.plain[gap.start() : gap.end()] = b" " * len(gap[0])

    def respell_commas(self, start: int, end: int) -> None:
        """A type's members may end in a comma, a semicolon or nothing."""
        for at in [found.start() for found in COMMA.finditer(self.plain, start, end)]:
            if (node := self.at(at, at + 1)) and node.type in ("object_type", "interface_body"):
                before, after = self.plain[max(at - 80, 0) : at].rstrip(), self.plain[at + 1 : at + 200].lstrip()
                self.plain[at] = SPACE if before.endswith(b"}") or after.startswith(b"}") else BOUNDARY

    def is_wrapping(self, node: Node) -> bool:
        if node.type not in ("formal_parameters", "parenthesized_expression") or len(inner := self.parts(node)) != 1:
            return False
        if node.type == "formal_parameters":
            return self.text(inner[0]).isidentifier() and bool(node.parent and node.parent.type == "arrow_function")
        is_bare = inner[0].type.startswith("jsx_")
        return is_bare or (inner[0].type not in ("sequence_expression", "object") and super().is_wrapping(node))

    def names_exported_by(self, statement: Node) -> Iterator[str]:
        parts = self.parts(statement) if statement.type in ("export_statement", "expression_statement") else []
        if statement.type == "export_statement" and not statement.child_by_field_name("source"):
            for part in parts:
                if part.type == "export_clause":
                    yield from (self.field(specifier, "name") or "" for specifier in self.parts(part))
                elif part.type == "identifier":
                    yield self.text(part)
        elif parts and parts[0].type == "assignment_expression":
            target, value = self.field(parts[0], "left") or "", assigned(parts[0])
            if value and (target == "module.exports" or EXPORTS.fullmatch(target)):
                for exported in self.parts(value) if value.type == "object" else [value]:
                    if (named := exported.child_by_field_name("value") or exported).type.endswith("identifier"):
                        yield self.text(named)

    def statements(self, nodes: list[Node], scope: str) -> None:
        for node in nodes:
            self.statement(node, Place(scope, node))

    def statement(self, node: Node, place: Place) -> None:
        kind = node.type
        if kind == "expression_statement":
            self.expression(node.named_children[0], place)
        elif kind in ("lexical_declaration", "variable_declaration"):
            declarators = self.parts(node)
            for declarator in declarators:
                name, value = declarator.child_by_field_name("name"), declarator.child_by_field_name("value")
                if name and value and name.type == "identifier":
                    prefix = f"{self.between(place.first.start_byte, declarators[0].start_byte)} "
                    own = place if declarator == declarators[0] else place._replace(first=declarator, prefix=prefix)
                    self.value(value, self.text(name), own)
                else:
                    self.search(declarator, place.scope)
        elif kind in FUNCTIONS or kind in CLASSES:
            self.value(node, self.field(node, "name") or "default", place)
        elif kind in TYPES:
            self.type(node, self.field(node, "name") or "", place)
        elif kind == "import_statement" or (kind == "export_statement" and node.child_by_field_name("source")):
            self.imported(node)
        elif kind == "export_statement":
            if inner := node.child_by_field_name("declaration"):
                self.statement(inner, place._replace(exported=True))
            elif inner := node.child_by_field_name("value"):
                self.value(inner, self.field(inner, "name") or "default", place._replace(exported=True))
        elif kind == "ambient_declaration":
            for inner in self.parts(node):
                self.statement(inner, place)
        elif kind in ("internal_module", "module"):
            scope = qualified(place.scope, (self.field(node, "name") or "").strip("\"'"))
            self.statements(self.parts(node.child_by_field_name("body")), scope)
        else:
            self.search(node, place.scope)

    def search(self, node: Node, scope: str) -> None:
        """Inside what has no name of its own, such as a loop, a call or a callback."""
        if not MAY_DEFINE.search(self.plain, *node.byte_range):
            return
        if (kind := node.type) in BLOCKS:
            self.statements(node.named_children, scope)
        elif kind == "object":
            self.members(node, scope, None, False)
        else:
            for child in node.named_children:
                self.search(child, scope)

    def expression(self, node: Node, place: Place) -> None:
        if node.type == "internal_module":
            self.statement(node, place)
        elif node.type == "assignment_expression" and (value := assigned(node)):
            target = self.field(node, "left") or ""
            if target == "module.exports" and value.type == "object":
                self.members(value, place.scope, None, True)
            elif target == "module.exports":
                self.value(value, self.field(value, "name") or "default", place._replace(exported=True))
            elif found := EXPORTS.fullmatch(target):
                self.value(value, found[1], place._replace(exported=True))
            elif found := PROTOTYPE.fullmatch(target):
                self.value(value, found[2], Place(qualified(place.scope, found[1]), place.first, owner=found[1]))
            else:
                self.search(value, place.scope)
        else:
            self.search(node, place.scope)

    def value(self, node: Node, name: str, place: Place) -> None:
        node = self.unwrapped(node)
        if node.type in FUNCTION_VALUES or node.type in FUNCTIONS:
            self.function(node, name, place)
        elif node.type in CLASSES:
            self.type(node, name, place)
        elif node.type == "object":
            self.members(node, qualified(place.scope, name), name, self.is_exported(name, place))
        else:
            self.search(node, qualified(place.scope, name))

    def unwrapped(self, node: Node) -> Node:
        while node.type in WRAPPERS:
            node = next((child for child in node.named_children if not child.is_extra), None) or node.children[0]
        called = node.type == "call_expression" and node.child_by_field_name("function")
        if called and COMPONENT_MAKERS.fullmatch(self.data, *called.byte_range):
            return next(map(self.unwrapped, self.parts(node.child_by_field_name("arguments"))), node)
        return node

    def is_exported(self, name: str, place: Place) -> bool:
        return place.exported or (not place.scope and name in self.exported_later)

    def common(self, node: Node, name: str, place: Place, body: int) -> dict[str, Any]:
        decorators, start = [], place.first.start_byte
        if self.data.find(b"@", start, body) >= 0:
            decorators = list(self.decorators(place.first, node))
            for decorator in decorators:
                start = decorator.end_byte if not self.plain[start : decorator.start_byte].strip() else start
            start = body - len(self.plain[start:body].lstrip(b" \t\n\x10"))
        exported = self.is_exported(name, place)
        prefix = f"export {place.prefix}" if exported and not place.exported else place.prefix
        described = self.described(place.first, start, body, node, extra="".join(prefix.split()).encode())
        return described | {
            "name": name,
            "qualified_name": qualified(place.scope, name),
            "raw_signature": prefix + described["raw_signature"],
            "is_exported": exported,
            "decorators": [self.between(*decorator.byte_range) for decorator in decorators],
            "type_parameters": self.field(node, "type_parameters"),
            "docstring": self.comment_above(place.first.start_byte),
        }

    def decorators(self, first: Node, node: Node) -> Iterator[Node]:
        """TypeScript's grammar puts a method's before it, and all others inside what they decorate."""
        before: Node | None = first
        while before and (before.type == "decorator" or before.is_extra):
            yield from [before] if not before.is_extra else []
            before = before.next_named_sibling
        for holder in dict.fromkeys([before, node]):
            yield from (child for child in self.parts(holder) if child.type == "decorator")

    def function(self, node: Node, name: str, place: Place, kind: str = "") -> None:
        body, listed = node.child_by_field_name("body"), node.child_by_field_name("parameters")
        lone, returned = node.child_by_field_name("parameter"), self.field(node, "return_type")
        member = node if node.type in METHODS else place.first
        words = {child.type for holder in {node, member} for child in holder.children if not child.is_named}
        if not kind:
            kind = "method" if place.owner else "arrow_function" if node.type == "arrow_function" else "function"
        self.functions.append(
            Function(
                kind="getter" if "get" in words else "setter" if "set" in words else kind,
                parameters=[Parameter(self.text(lone))] if lone else list(map(self.parameter, self.parts(listed))),
                return_type=returned and returned.removeprefix(":").strip(),
                is_async="async" in words,
                is_static="static" in words,
                parent_class=place.owner,
                **self.common(node, name, place, body.start_byte if body else node.end_byte),
            )
        )
        if body:
            self.search(body, qualified(place.scope, name))

    def parameter(self, node: Node) -> Parameter:
        if node.type == "identifier":
            return Parameter(self.text(node))
        name = self.field(node, "pattern") or self.field(node, "left") or self.between(*node.byte_range)
        type, default = self.field(node, "type"), self.field(node, "value") or self.field(node, "right")
        rest = name.startswith("...")
        optional = rest or bool(default) or node.type == "optional_parameter"
        kind = facts.VARIADIC if rest else facts.POSITIONAL
        return Parameter(name, type and type.removeprefix(":").strip(), default, optional, kind)

    def type(self, node: Node, name: str, place: Place) -> None:
        body, kind = node.child_by_field_name("body"), TYPES.get(node.type, "class")
        if kind in ("interface", "type_alias"):
            self.respell_commas(*node.byte_range)
        # Only a class has a body. The others are all signature.
        common = self.common(node, name, place, body.start_byte if body and kind == "class" else node.end_byte)
        cls = Class(kind=kind, bases=list(self.bases(node)), **common)
        self.classes.append(cls)
        if body and kind != "enum":
            before, scope = len(self.functions), cls.qualified_name
            self.members(body, scope, name, cls.is_exported, "interface_method" if kind == "interface" else "")
            inside = self.functions[before:]
            cls.methods = [method for method in inside if method.qualified_name == qualified(scope, method.name)]

    def bases(self, node: Node) -> Iterator[str]:
        for part in self.parts(node):
            if part.type == "extends_type_clause":
                yield from map(self.text, self.parts(part))
            for clause in self.parts(part) if part.type == "class_heritage" else ():
                if clause.type == "implements_clause":
                    yield from map(self.text, self.parts(clause))
                else:
                    yield re.sub(r"^extends\b", "", self.between(*clause.byte_range)).strip()

    def members(self, body: Node, scope: str, owner: str | None, exported: bool, kind: str = "") -> None:
        first = None
        for member in self.parts(body):
            first = first or member
            if member.type == "decorator":
                continue
            name = self.field(member, "name") or self.field(member, "property") or self.field(member, "key") or ""
            value, before = member.child_by_field_name("value"), len(self.functions)
            place, first = Place(scope, first, exported and not owner, owner), None
            if member.type in METHODS:
                self.function(member, name.strip("\"'"), place, kind)
            elif name and value:
                self.value(value, name.strip("\"'"), place)
            else:
                self.search(member, scope)
            if owner and len(self.functions) > before:
                hidden = re.search(r"\b(?:private|protected)\b", self.functions[before].raw_signature.partition("(")[0])
                self.functions[before].is_exported = exported and not hidden and not name.startswith("#")

    def imported(self, node: Node) -> None:
        names: dict[str, str | None] = {}
        source, alias = node.child_by_field_name("source"), None
        whole = any(child.type == "*" for child in node.children)
        parts = self.parts(node)
        for part in parts:  # It grows as clauses are opened.
            if part.type in ("import_clause", "named_imports", "export_clause"):
                parts += self.parts(part)
            elif part.type in ("import_specifier", "export_specifier"):
                names[(self.field(part, "name") or "").strip("\"'")] = self.field(part, "alias")
            elif part.type == "identifier":
                names["default"] = self.text(part)
            elif part.type in ("namespace_import", "namespace_export", "import_require_clause"):
                alias, whole = self.text(part.named_child(0)), part.type != "import_require_clause"
                source = source or part.child_by_field_name("source")
        aliases = {name: local for name, local in names.items() if local}
        module, line = self.text(source)[1:-1], node.start_point[0] + 1
        self.imports.append(Import(module, line, list(names), alias, aliases, whole, node.type == "export_statement"))

    def loaded(self, call: Node) -> None:
        arguments = self.parts(call.child_by_field_name("arguments"))
        if self.field(call, "function") not in ("require", "import") or not arguments or arguments[0].type != "string":
            return
        names: dict[str, str | None] = {}
        outer, alias = call.parent, None
        outer = outer.parent if outer and outer.type == "await_expression" else outer
        target = outer.child_by_field_name("name") if outer and outer.type == "variable_declarator" else None
        if target and target.type == "identifier":
            alias = self.text(target)
        for binding in self.parts(target) if target and target.type == "object_pattern" else ():
            key = self.field(binding, "key") or self.field(binding, "left") or self.text(binding)
            names[key] = self.field(binding, "value")
        aliases = {name: local for name, local in names.items() if local}
        self.imports.append(Import(self.text(arguments[0])[1:-1], call.start_point[0] + 1, list(names), alias, aliases))


def assigned(node: Node) -> Node | None:
    """The value at the end of `a = b = value`."""
    value = node.child_by_field_name("right")
    return assigned(value) if value and value.type == "assignment_expression" else value


def paths_of(text: str) -> Aliases:
    try:
        options = json.loads(plain(text))["compilerOptions"]
        base = options.get("baseUrl")
        paths = ({"*": ["*"]} if base else {}) | options.get("paths", {})
        return {alias: [posixpath.join(base or ".", place) for place in places] for alias, places in paths.items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def resolve(imported: Import, importer: str, layout: Layout) -> list[str]:
    if re.match(r"\.\.?(?:/|$)", imported.module):
        stems = [joined(posixpath.dirname(importer), imported.module)]
    else:
        found = (path for name in CONFIGURATIONS for path in layout.named.get(name, ()))
        above = [path for path in found if importer.startswith(path.removesuffix(posixpath.basename(path)))]
        stems = list(layout.aliased(imported.module, sorted(above, key=lambda path: -path.count("/"))))
    for stem in stems:
        bare = re.sub(r"\.[cm]?jsx?$", "", stem)  # TypeScript names the file that it will compile to.
        spellings = [stem, *(base + suffix for base in (bare, joined(stem, "index")) for suffix in SUFFIXES)]
        if path := next((spelling for spelling in spellings if spelling in layout.paths), None):
            return [path]
    return []


def completions(signature: str) -> Iterator[str]:
    for form in ("{}", "{} {{}}", "function {} {{}}", "const {} {{}}", "const {} => {{}}", "{} => {{}}"):
        if not (form == "{}" and re.match(r"[\w$#.]+\s*\(", signature)):  # That would be a call.
            yield form.format(signature)
    yield from (f"abstract class _ {{ {signature}{body} }}" for body in (" {}", ""))
    yield f"class _ {{ {signature} {{}} }}"


MANIFESTS = dict.fromkeys(CONFIGURATIONS, paths_of)
LANGUAGES = [
    Language("javascript", (".js", ".jsx", ".mjs", ".cjs"), ScriptReader, resolve, completions, MANIFESTS),
    Language("typescript", (".ts", ".mts", ".cts"), ScriptReader, resolve, completions),
    Language("tsx", (".tsx",), ScriptReader, resolve, completions),
]
