"""Code as JSON. `api.serializers.outputs` describes the result."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from codeindex.models import Checkout, File, Repository, Signature
from codeindex.staleness import MOVED, Finding
from codeindex.stored_checkout import Stored
from memory.domain.state import PLACE
from openmemo.code.facts import pointer, short_hash
from openmemo.code.symbols import Symbol


def remembered(findings: Iterable[Finding]) -> dict[UUID, str]:
    return dict(Signature.objects.filter(pk__in=map(_signature_id, findings)).values_list("pk", "text"))


def _signature_id(finding: Finding) -> UUID:
    return Signature.id_of(finding.code.repository, finding.anchor["signature_hash"])


def present_finding(finding: Finding, texts: Mapping[UUID, str], may_read: bool = True) -> dict[str, Any]:
    """Present a finding. Whoever may not read the repository learns only whether, and in which way, it changed."""
    file, symbol, now = (finding.file, finding.symbol, finding.pinned) if may_read else (None, None, None)
    return {
        **{name: finding.anchor[name] for name in PLACE},
        "change": finding.change,
        "remembered_signature": texts.get(_signature_id(finding)) if may_read else None,
        "signature": symbol.signature if symbol else None,
        "moved_to": {name: now[name] for name in PLACE} if now and finding.change == MOVED else None,
        "active_pointer": pointer(file.path, symbol.line_start, symbol.line_end) if file and symbol else None,
        "has_errors": bool(file and file.problem),
        **finding.code.provenance | ({} if may_read else {"branch": "", "checked_at": None}),
    }


def present_file(code: Stored, file: File) -> dict[str, Any]:
    state = {"file_hash": file.file_hash, "has_errors": bool(file.problem), "problem": file.problem or None}
    return {"repository": code.repository.name, "path": file.path, **state, **code.provenance}


def present_symbol(file: File, symbol: Symbol) -> dict[str, Any]:
    return symbol._asdict() | {
        "ast_hash": short_hash(symbol.signature_hash, symbol.body_hash),
        "active_pointer": pointer(file.path, symbol.line_start, symbol.line_end),
    }


def definitions_of(file: File, name: str) -> list[dict[str, Any]]:
    return [
        definition | {"file": file.path, "active_pointer": file.path + definition["active_pointer"]}
        for definition in (file.parse.definitions if file.parse else ())
        if definition["qualified_name"] == name
    ]


def present_repository(repository: Repository, *, for_person: bool) -> dict[str, Any]:
    tracked = repository.checkouts.get(pk=Checkout.id_of(repository))
    shown = {
        **{name: getattr(repository, name) for name in ("name", "project", "excludes", "observed", "is_active")},
        "branch": repository.branch or None,
        "files": tracked.files.count(),
        "checked_at": tracked.checked_at,
        "scanning": bool(tracked.left),
        "progress": {"done": tracked.done, "total": tracked.total},
    }
    if not for_person:
        return shown
    keys = [key.prefix for key in repository.keys.all()]
    return shown | {"path": repository.path or None, "keys": keys, "problem": tracked.problem or None}
