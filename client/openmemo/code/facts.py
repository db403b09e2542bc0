"""What extraction finds."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from openmemo.errors import OpenMemoError

POSITIONAL_ONLY, POSITIONAL, VARIADIC = "positional_only", "positional", "variadic"
KEYWORD_ONLY, KEYWORDS = "keyword_only", "keywords"


class Unreadable(OpenMemoError):
    """A file or a text that cannot be indexed."""

    code = "unreadable"


def short_hash(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def file_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def pointer(file: str | None, first: int, last: int) -> str:
    return f"{file or ''}#L{first}-L{last}"


@dataclass
class Parameter:
    name: str
    type: str | None = None
    default: str | None = None
    optional: bool = False
    kind: str = POSITIONAL


@dataclass(kw_only=True)
class Definition:
    kind: str
    name: str
    qualified_name: str
    raw_signature: str
    signature_hash: str
    body_hash: str
    line_start: int
    line_end: int
    is_exported: bool = False
    type_parameters: str | None = None
    decorators: list[str] = field(default_factory=list)
    docstring: str | None = None
    file: str | None = None

    @property
    def ast_hash(self) -> str:
        return short_hash(self.signature_hash, self.body_hash)

    @property
    def active_pointer(self) -> str:
        return pointer(self.file, self.line_start, self.line_end)

    @property
    def contract(self) -> str:
        return "\n".join([*self.decorators, self.raw_signature])

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"ast_hash": self.ast_hash, "active_pointer": self.active_pointer}


@dataclass(kw_only=True)
class Function(Definition):
    parameters: list[Parameter]
    return_type: str | None = None
    is_async: bool = False
    is_static: bool = False
    parent_class: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"parameters": [dict(vars(parameter)) for parameter in self.parameters]}


@dataclass(kw_only=True)
class Class(Definition):
    """Also an interface, a struct, an enum or a type alias."""

    bases: list[str] = field(default_factory=list)
    methods: list[Function] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"methods": [method.to_dict() for method in self.methods]}


@dataclass
class Import:
    module: str
    line: int
    names: list[str] = field(default_factory=list)
    alias: str | None = None  # Of the module, or of the only name.
    aliases: dict[str, str] = field(default_factory=dict)
    is_wildcard: bool = False
    is_reexport: bool = False

    def __post_init__(self) -> None:
        if len(self.names) == 1 and not self.alias:
            self.alias = self.aliases.get(self.names[0])

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass
class Extraction:
    language: str
    file: str | None
    file_hash: str
    functions: list[Function]  # Flat, with methods and nested functions.
    classes: list[Class]
    imports: list[Import]
    error_line: int | None = None

    @property
    def has_errors(self) -> bool:
        return self.error_line is not None

    @property
    def definitions(self) -> list[Definition]:
        return sorted([*self.classes, *self.functions], key=lambda definition: definition.line_start)

    @property
    def all_dependencies(self) -> list[str]:
        return list(dict.fromkeys(imported.module for imported in self.imports))

    def to_dict(self) -> dict[str, Any]:
        lists = {name: [item.to_dict() for item in getattr(self, name)] for name in ("functions", "classes", "imports")}
        return vars(self) | lists | {"has_errors": self.has_errors}

    def to_symbolic_layer(self) -> dict[str, Any]:
        from openmemo.code.dual_track import symbolic_layer
        from openmemo.code.symbols import symbols_in

        return symbolic_layer(self.file, symbols_in(self), self.all_dependencies)
