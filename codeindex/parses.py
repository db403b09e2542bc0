"""From a source's text to a stored parse. This is the only way in which a fact about code is made."""

import posixpath
from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID, uuid5

from codeindex.models import Parse, Repository
from governance.secret_detection import MASK, credentials_in, masked
from governance.sql import insert
from governance.text import storage_problem
from openmemo.code.extraction import extract_from_source
from openmemo.code.facts import Extraction, Unreadable, file_hash
from openmemo.code.languages import language_of, manifests
from openmemo.code.sources import Skipped
from openmemo.code.symbols import Symbol, symbols_in

LONGEST_NAME = 500
FREE_TEXT = {
    "signature",
    "raw_signature",
    "default",
    "type",
    "return_type",
    "decorators",
    "docstring",
    "bases",
    "module",
}
SURELY_SECRET = 8


def parse_id(repository: Repository, path: str, hashed: str) -> UUID:
    language = language_of(path)
    return uuid5(repository.id, f"{language.name if language else posixpath.basename(path)} {hashed}")


def known(repository: Repository, ids: Collection[UUID]) -> set[UUID]:
    found = Parse.objects.filter(pk__in=ids)
    return set((found.exclude(source=None) if repository.observed else found).values_list("pk", flat=True))


def store(repository: Repository, sources: Mapping[str, str]) -> dict[str, str]:
    """Parse those that have not been. Returns each one's hash, by path."""
    hashes = {path: file_hash(text) for path, text in sources.items()}
    paths = {parse_id(repository, path, hashed): path for path, hashed in hashes.items()}
    new = [_parse(repository, paths[id], sources[paths[id]]) for id in sorted(paths.keys() - known(repository, paths))]
    insert(new, unless_present=True)
    for parse in new if repository.observed else ():
        Parse.objects.filter(pk=parse.pk).update(source=masked(sources[paths[parse.pk]]))
    return hashes


def _parse(repository: Repository, path: str, text: str) -> Parse:
    hashed = file_hash(text)
    parse = Parse(id=parse_id(repository, path, hashed), repository=repository, file_hash=hashed)
    if not (language := language_of(path)):
        aliases = manifests()[posixpath.basename(path)](text)
        parse.aliases = {} if storage_problem(aliases) else aliases
        return parse
    try:
        found = extract_from_source(text, language.name)
    except Unreadable as error:
        parse.refusal = error.reason if isinstance(error, Skipped) else "unparsed"
        return parse
    named = (symbol for symbol in symbols_in(found) if 0 < len(symbol.name) <= LONGEST_NAME)
    symbols = [symbol for symbol in named if not _is_garbled(symbol, found)]
    definitions = [definition.to_dict() for definition in found.definitions]
    for fields in definitions:
        if "methods" in fields:
            fields["methods"] = [method["name"] for method in fields["methods"]]
    imports = [statement.to_dict() for statement in found.imports]
    parse.outline, parse.definitions, parse.imports = _without_secrets([symbols, definitions, imports], found)
    parse.names, parse.error_line = sorted({last_part(symbol.name) for symbol in symbols}), found.error_line
    return parse


def _is_garbled(symbol: Symbol, found: Extraction) -> bool:
    return symbol.line_start <= (found.error_line or 0) <= symbol.line_start + symbol.signature.count("\n")


def _without_secrets(facts: Any, found: Extraction) -> Any:
    """A default value or a docstring may hold one. It is masked wherever it is repeated."""
    texts = [f"{item.contract}\n{item.docstring or ''}" for item in found.definitions] + found.all_dependencies
    text = "\n".join(texts)
    if not (secrets := {text[slice(*span)] for span, _ in credentials_in(text)}):
        return facts

    def cleaned(value: Any, name: str = "") -> Any:
        if isinstance(value, Symbol):
            return list(cleaned(value._asdict()).values())
        if isinstance(value, dict):
            return {key: cleaned(inner, key) for key, inner in value.items()}
        if isinstance(value, list):
            return [cleaned(inner, name) for inner in value]
        for secret in secrets if isinstance(value, str) and name in FREE_TEXT else ():
            # A short one may also be an ordinary word, so it goes only where it stands as a credential.
            value = value.replace(secret, MASK * len(secret)) if len(secret) >= SURELY_SECRET else masked(value)
        return value

    return cleaned(facts)


def last_part(name: str) -> str:
    return name.rpartition(".")[2]
