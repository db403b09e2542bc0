"""Symbols: what one name in one file stands for, and how two readings of it differ."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from openmemo.code.facts import Definition, Extraction, short_hash

SIGNATURE, BODY = "signature", "body"


class Hashed(Protocol):
    @property
    def signature_hash(self) -> str: ...
    @property
    def body_hash(self) -> str: ...


class Symbol(NamedTuple):
    """Overloads, a getter and its setter, and the branches of an `if` share a name, so they are one symbol."""

    name: str
    kind: str
    signature: str
    signature_hash: str
    body_hash: str
    line_start: int
    line_end: int

    @classmethod
    def of(cls, same: list[Definition]) -> "Symbol":
        return cls(
            same[0].qualified_name,
            same[0].kind,
            "\n".join(dict.fromkeys(definition.contract for definition in same)),
            short_hash(*(definition.signature_hash for definition in same)) if same[1:] else same[0].signature_hash,
            short_hash(*(definition.body_hash for definition in same)) if same[1:] else same[0].body_hash,
            same[0].line_start,
            max(definition.line_end for definition in same),
        )


def symbols_in(extraction: Extraction) -> list[Symbol]:
    named = defaultdict(list)
    for definition in extraction.definitions:
        named[definition.qualified_name].append(definition)
    return list(map(Symbol.of, named.values()))


def change_between(old: Hashed, new: Hashed) -> str | None:
    if old.signature_hash != new.signature_hash:
        return SIGNATURE
    return BODY if old.body_hash != new.body_hash else None


@dataclass
class StalenessReport:
    """By qualified name. `signatures` and `bodies` tell the two kinds of change apart."""

    changed_functions: list[str]
    added_functions: list[str]
    removed_functions: list[str]
    changed_classes: list[str]
    added_classes: list[str]
    removed_classes: list[str]
    changed_signatures: list[str]
    changed_bodies: list[str]

    @property
    def is_stale(self) -> bool:
        return any(vars(self).values())

    def to_dict(self) -> dict[str, Any]:
        return {"is_stale": self.is_stale} | vars(self)


def diff_extractions(old: Extraction, new: Extraction) -> StalenessReport:
    """Return the functions and classes that were added, removed or changed between two extractions."""
    before, after = ({symbol.name: symbol for symbol in symbols_in(side)} for side in (old, new))
    changes = {name: change_between(before[name], symbol) for name, symbol in after.items() if name in before}

    def differences(was: Iterable[Definition], now: Iterable[Definition]) -> list[list[str]]:
        a, b = (dict.fromkeys(definition.qualified_name for definition in side) for side in (was, now))
        return [[n for n in b if n in a and changes[n]], [n for n in b if n not in a], [n for n in a if n not in b]]

    by_kind = [[name for name, change in changes.items() if change == kind] for kind in (SIGNATURE, BODY)]
    return StalenessReport(*differences(old.functions, new.functions), *differences(old.classes, new.classes), *by_kind)
