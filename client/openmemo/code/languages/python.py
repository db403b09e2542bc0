import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from openmemo.code import facts
from openmemo.code.facts import Class, Function, Import, Parameter
from openmemo.code.languages import Language
from openmemo.code.layout import Layout, joined
from openmemo.code.syntax import BOUNDARY, LITERAL, Reader, docstring, plain_literal, qualified

DEFINITIONS = {"function_definition", "class_definition", "decorated_definition"}
IMPORTS = {"import_statement", "import_from_statement", "future_import_statement"}
CLAUSES = {"elif_clause", "else_clause", "except_clause", "except_group_clause", "finally_clause", "case_clause"}
COMPOUND = {"if_statement", "for_statement", "while_statement", "try_statement", "with_statement", "match_statement"}
COMPOUND |= CLAUSES
EXTRAS = {"comment", "line_continuation"}
TYPE_PARAMETERS = re.compile(rb"\b(?:def|class|type) +\w+\[(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,500}\]")
DEEPEST_DEDENT = 0x1F
HASH, PREFIXES = ord("#"), b"rRbBfFuUtT"
TOKEN = re.compile(
    rb"#[^\n]*"
    rb'|"(?:""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""|([^"\\\n]*)"|[^"\\\n]*(?:\\.[^"\\\n]*)*"?)'
    rb"|'(?:''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''|([^'\\\n]*)'|[^'\\\n]*(?:\\.[^'\\\n]*)*'?)",
    re.DOTALL,
)


class PythonReader(Reader):
    needing_no_parentheses = frozenset(
        {"assignment", "augmented_assignment", "return_statement", "assert_statement", "expression_statement"}
        | {"if_statement", "elif_clause", "while_statement", "for_statement", "argument_list", "keyword_argument"}
        | {"pair", "list", "type", "default_parameter", "typed_default_parameter"}
    )

    def mask_comments_and_literals(self) -> None:
        """A pattern can tell these in Python, and is quicker than asking the tree."""
        position, data, plain = 0, self.data, self.plain
        while found := TOKEN.search(data, position):
            start, position = found.span()
            if data[start] == HASH:
                plain[start:position] = b" " * (position - start)
                self.comment_spans.append((start, position))
            elif data[start - 1] in PREFIXES:  # An f-string may have others inside it.
                self.require_time()
                if (node := self.at(start, start + 1)) and (node := node.parent) and node.type == "string":
                    start, position = node.start_byte, max(node.end_byte, position)
                plain[start:position] = plain_literal(data[start:position])
            elif not found.lastindex:
                plain[start:position] = plain_literal(found[0])
            elif not found[found.lastindex].isalnum():
                plain[start + 1 : position - 1] = found[found.lastindex].translate(LITERAL)

    def simplified(self) -> bytes:
        return TYPE_PARAMETERS.sub(lambda found: found[0].replace(b"=", b"|"), self.data)

    def read(self) -> None:
        self.block(self.root, "", None, True)

    def block(self, node: Node, scope: str, owner: Class | None, public: bool) -> Node | None:
        """Returns the last statement in it, at any depth. The byte after each says how many blocks end there."""
        last, plain = None, self.plain
        for statement in node.named_children:
            kind = statement.type
            if kind in COMPOUND:
                last = self.compound(statement, scope, owner, public) or last
            elif kind in DEFINITIONS:
                last = self.definition(statement, scope, owner, public)
            elif kind == "ERROR":
                self.block(statement, scope, owner, public)
            elif kind not in EXTRAS:
                if kind in IMPORTS:
                    self.imported(statement)
                elif kind == "type_alias_statement":
                    self.alias(statement, scope, public)
                last, end = statement, statement.end_byte
                if end < len(plain):
                    plain[end] = BOUNDARY
        if last and last.end_byte < len(plain):
            plain[last.end_byte] = min(plain[last.end_byte] + 1, DEEPEST_DEDENT)
        return last

    def compound(self, node: Node, scope: str, owner: Class | None, public: bool) -> Node | None:
        last = None
        for part in node.named_children:
            if (kind := part.type) == "block":
                last = self.block(part, scope, owner, public) or last
            elif kind in CLAUSES:
                last = self.compound(part, scope, owner, public) or last
        return last

    def definition(self, whole: Node, scope: str, owner: Class | None, public: bool) -> Node:
        node, decorators = whole, []
        if whole.type == "decorated_definition":
            node = whole.child_by_field_name("definition") or whole
            decorators = [self.between(*part.byte_range) for part in whole.named_children if part.type == "decorator"]
        name, body = self.text(node.child_by_field_name("name")), node.child_by_field_name("body")
        if not (name and body):
            return whole
        public = public and is_public(name)
        common = {"name": name, "qualified_name": (path := qualified(scope, name)), "is_exported": public}
        common |= {"decorators": decorators, "type_parameters": self.field(node, "type_parameters")}
        first = body.named_child(0) if body.named_child_count else None
        string = first and self.lone_string(first)
        inside = None
        if node.type == "class_definition":
            listed = node.child_by_field_name("superclasses")
            bases = [self.text(base) for base in self.parts(listed)]
            if listed and not bases:
                self.plain[listed.start_byte] = self.plain[listed.end_byte - 1] = ord(" ")
            blank = {"raw_signature": "", "signature_hash": "", "body_hash": "", "line_start": 0, "line_end": 0}
            inside = Class(kind="class", bases=[base for base in bases if not is_keyword(base)], **common, **blank)  # type: ignore[arg-type]
            self.classes.append(inside)
        place = len(self.functions)
        last = self.block(body, path, inside, public and bool(inside)) or node
        if string:  # A docstring counts as a comment.
            end = string.end_byte + (string != last)
            self.plain[string.start_byte : end] = b" " * (end - string.start_byte)
            text = self.text(string).lstrip("rRuU")
            text = text[3:-3] if text[:3] == text[0] * 3 else text[1:-1]
            common["docstring"] = docstring([text.replace("\n" + " " * string.start_point[1], "\n")])
        common |= self.described(whole, node.start_byte, body.start_byte, last)
        if inside:
            vars(inside).update(common)
            return last
        function = Function(
            kind="method" if owner else "function",
            parameters=self.parameters(node.child_by_field_name("parameters")),
            return_type=self.field(node, "return_type"),
            is_async=self.data.startswith(b"async", node.start_byte),
            is_static="@staticmethod" in decorators,
            parent_class=owner.name if owner else None,
            **common,  # type: ignore[arg-type]
        )
        self.functions.insert(place, function)
        if owner:
            owner.methods.append(function)
        return last

    def lone_string(self, statement: Node) -> Node | None:
        inner = statement.named_child(0) if statement.type == "expression_statement" else statement
        is_plain = inner and inner.type == "string" and self.data[inner.start_byte] in b"\"'rRuU"
        return statement if is_plain and inner and inner.end_byte == statement.end_byte else None

    def parameters(self, node: Node | None) -> list[Parameter]:
        found: list[Parameter] = []
        kind = facts.POSITIONAL
        for child in node.named_children if node else ():
            shape = child.type
            if shape == "identifier":
                found.append(Parameter(self.text(child), kind=kind))
            elif shape == "positional_separator":
                for earlier in found:
                    earlier.kind = facts.POSITIONAL_ONLY
            elif shape == "keyword_separator":
                kind = facts.KEYWORD_ONLY
            elif shape not in EXTRAS:
                named = child.named_child(0) if shape.endswith("parameter") else child
                name, default = "".join(self.text(named).split()), self.field(child, "value")
                own = facts.KEYWORDS if name.startswith("**") else facts.VARIADIC if name.startswith("*") else kind
                found.append(Parameter(name, self.field(child, "type"), default, bool(default) or own != kind, own))
                kind = facts.KEYWORD_ONLY if own == facts.VARIADIC else kind
        return found

    def alias(self, node: Node, scope: str, public: bool) -> None:
        name, bracket, rest = self.text(node.named_child(0)).partition("[")
        if name.isidentifier():  # The grammar takes `type(x).y = z` for an alias too.
            self.classes.append(
                Class(
                    kind="type_alias",
                    name=name,
                    qualified_name=qualified(scope, name),
                    is_exported=public and is_public(name),
                    type_parameters=bracket + rest or None,
                    **self.described(node, node.start_byte, node.end_byte, node),
                )
            )

    def imported(self, node: Node) -> None:
        start, end = node.byte_range
        self.plain[start:end] = self.plain[start:end].translate(bytes.maketrans(b"(),", b"   "))
        line, names = node.start_point[0] + 1, {}
        for child in node.children_by_field_name("name"):
            named = child.child_by_field_name("name") or child
            name, alias = dotted(self.text(named)), self.field(child, "alias")
            if node.type == "import_statement":
                self.imports.append(Import(name, line, alias=alias))
            names[name] = alias
        if node.type != "import_statement":
            module = dotted(self.field(node, "module_name") or "__future__")
            aliases = {name: alias for name, alias in names.items() if alias}
            self.imports.append(Import(module, line, list(names), aliases=aliases, is_wildcard=not names))


def dotted(name: str) -> str:
    return "".join(name.replace("\\", "").split())


def is_public(name: str) -> bool:
    return not name.startswith("_") or (name.startswith("__") and name.endswith("__"))


def is_keyword(argument: str) -> bool:
    return bool(re.match(r"\w+\s*=[^=]|\*\*", argument))


def resolve(imported: Import, importer: str, layout: Layout) -> Iterator[str]:
    module = imported.module.lstrip(".")
    dots, stem = len(imported.module) - len(module), module.replace(".", "/")
    roots = [joined(posixpath.dirname(importer), *[".."] * (dots - 1))] if dots else roots_for(stem, importer, layout)
    for root in roots:
        itself = file_of(joined(root, stem), layout)
        found = [file_of(joined(root, stem, name), layout) or itself for name in imported.names] or [itself]
        if any(found):
            yield from filter(None, found)
            return


def file_of(stem: str, layout: Layout) -> str | None:
    spellings = (joined(stem, "__init__.py"), f"{stem}.py", joined(stem, "__init__.pyi"), f"{stem}.pyi")
    return next((path for path in spellings if path in layout.paths), None)


def roots_for(stem: str, importer: str, layout: Layout) -> list[str]:
    """Folders that could be on the path: those above the importer, and then any that holds the package."""
    parts, top = importer.split("/"), stem.partition("/")[0]
    above = ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]
    packages = (posixpath.dirname(path) for path in layout.named.get("__init__.py", ()))
    holding = [posixpath.dirname(folder) for folder in packages if posixpath.basename(folder) == top]
    return [root for root in [*above, "src", *holding] if not root or f"{root}/__init__.py" not in layout.paths]


def completions(signature: str) -> Iterator[str]:
    for keyword in ("", "def "):
        yield f"{keyword}{signature}: ..."
    yield signature


LANGUAGES = [Language("python", (".py", ".pyi", ".pyw"), PythonReader, resolve, completions)]
