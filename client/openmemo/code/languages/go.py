import re
from collections.abc import Iterator

from tree_sitter import Node

from openmemo.code import facts
from openmemo.code.facts import Class, Function, Import, Parameter
from openmemo.code.languages import Aliases, Language
from openmemo.code.layout import Layout
from openmemo.code.syntax import Reader, qualified

KINDS = {"struct_type": "struct", "interface_type": "interface"}
RUNE = re.compile(rb"'(?:\\[^\n]{1,9}?|[^\\'\n]{1,4})'")
LOCAL_TYPE = re.compile(rb"type\b")


class GoReader(Reader):
    literals = frozenset({"interpreted_string_literal", "raw_string_literal", "rune_literal"})
    holding_statements = frozenset(
        {"source_file", "block", "statement_list", "field_declaration_list", "interface_type", "import_spec_list"}
        | {"const_declaration", "var_spec_list", "type_declaration", "expression_case", "default_case", "type_case"}
        | {"communication_case", "expression_switch_statement", "type_switch_statement", "select_statement"}
    )
    needing_semicolons = frozenset({"for_clause", "for_statement", "if_statement"})

    def read(self) -> None:
        for found in RUNE.finditer(self.data):  # Here the kind of quotes does matter.
            if (node := self.at(found.start(), found.start() + 1)) and node.type == "rune_literal":
                self.plain[found.start()] = ord("`")
        self.declarations(self.root)
        named = {cls.qualified_name: cls for cls in self.classes}
        for function in self.functions:
            if function.parent_class in named:
                named[function.parent_class].methods.append(function)

    def declarations(self, node: Node) -> None:
        for child in self.parts(node):
            if child.type in ("function_declaration", "method_declaration"):
                receiver = self.parameters(child.child_by_field_name("receiver"))
                owner = re.search(r"\w+", receiver[0].type or "") if receiver else None
                self.function(child, "method" if receiver else "function", owner[0] if owner else "")
            elif child.type == "type_declaration":
                self.types(child, "")
            elif child.type == "import_spec":
                name = self.field(child, "name")
                module, line = (self.field(child, "path") or "")[1:-1], child.start_point[0] + 1
                self.imports.append(Import(module, line, alias=None if name == "." else name, is_wildcard=name == "."))
            elif child.type in ("import_declaration", "import_spec_list", "ERROR"):
                self.declarations(child)

    def function(self, node: Node, kind: str, owner: str) -> None:
        name, body = self.field(node, "name") or "", node.child_by_field_name("body")
        if (result := node.child_by_field_name("result")) and result.type == "parameter_list":
            inner = self.parts(result)
            if len(inner) == 1 and not inner[0].child_by_field_name("name"):  # gofmt drops these parentheses.
                self.plain[result.start_byte] = self.plain[result.end_byte - 1] = ord(" ")
        self.functions.append(
            Function(
                kind=kind,
                name=name,
                qualified_name=qualified(owner, name),
                parameters=self.parameters(node.child_by_field_name("parameters")),
                return_type=self.field(node, "result"),
                type_parameters=self.field(node, "type_parameters"),
                parent_class=owner or None,
                is_exported=name[:1].isupper(),
                docstring=self.comment_above(node.start_byte),
                **self.described(node, node.start_byte, body.start_byte if body else node.end_byte, node),
            )
        )
        for found in LOCAL_TYPE.finditer(self.plain, *body.byte_range) if body else ():
            if (local := self.at(*found.span())) and local.type == "type_declaration":
                self.types(local, qualified(owner, name))

    def types(self, declaration: Node, scope: str) -> None:
        for spec in (specs := self.parts(declaration)):
            self.type(spec, declaration if len(specs) == 1 else spec, scope)

    def parameters(self, node: Node | None) -> list[Parameter]:
        found = []
        for child in self.parts(node):
            variadic = child.type == "variadic_parameter_declaration"
            type = ("..." if variadic else "") + (self.field(child, "type") or "")
            for name in [self.text(name) for name in child.children_by_field_name("name") if name.is_named] or [""]:
                found.append(Parameter(name, type, None, variadic, facts.VARIADIC if variadic else facts.POSITIONAL))
        return found

    def type(self, spec: Node, documented: Node, scope: str) -> None:
        name, shape = self.field(spec, "name"), spec.child_by_field_name("type")
        if not (name and shape):
            return
        described = self.described(spec, spec.start_byte, spec.end_byte, spec)
        described["raw_signature"] = f"type {described['raw_signature']}"
        members = self.parts(shape.named_child(0) if shape.type == "struct_type" else shape)
        embedded = [member for member in members if shape.type in KINDS and not member.child_by_field_name("name")]
        ends = [(member.child_by_field_name("type") or member).end_byte for member in embedded]
        cls = Class(
            kind="type_alias" if spec.type == "type_alias" else KINDS.get(shape.type, "type"),
            name=name,
            qualified_name=qualified(scope, name),
            bases=[self.between(member.start_byte, end) for member, end in zip(embedded, ends, strict=True)],
            type_parameters=self.field(spec, "type_parameters"),
            is_exported=name[0].isupper() and not scope,
            docstring=self.comment_above(spec.start_byte) or self.comment_above(documented.start_byte),
            **described,
        )
        self.classes.append(cls)
        for member in members:
            if member.type == "method_elem":
                self.function(member, "interface_method", qualified(scope, name))


def module_of(text: str) -> Aliases:
    found = re.search(r'^\s*module\s+"?([^\s"]+)', text, re.MULTILINE)
    return {found[1]: ["."], f"{found[1]}/*": ["*"]} if found else {}


def resolve(imported: Import, importer: str, layout: Layout) -> Iterator[str]:
    for folder in layout.aliased(imported.module, layout.named.get("go.mod", ())):
        files = layout.folders.get(folder, ())
        yield from (path for path in files if path.endswith(".go") and not path.endswith("_test.go"))


def completions(signature: str) -> Iterator[str]:
    for keyword in ("", "func ", "type "):
        yield f"package p\n{keyword}{signature}"


LANGUAGES = [Language("go", (".go",), GoReader, resolve, completions, {"go.mod": module_of})]
