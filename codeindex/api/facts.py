"""Reading facts about code, and observing."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from codeindex import import_graph, observations, reads, repositories
from codeindex.api.serializers import inputs, outputs
from codeindex.lookup import Located, Where, locate, locate_one, spellings, why_not_found
from codeindex.models import Symbol, SymbolVersion
from codeindex.presenters import definitions_of, present_file, present_symbol
from governance import idempotency
from governance.api.base import KeyView
from governance.api.fields import Input
from governance.api.pagination import PageQuery, page
from governance.api.schema import page_of, replies
from governance.errors import Invalid, NotFound
from memory.api.cells import CellView
from memory.api.serializers.outputs import Outcome as OutcomeSchema
from memory.cells.outcomes import Outcome
from memory.cells.writes import Draft, write_cell
from memory.context import receipts
from memory.presenters import present_cell
from openmemo.code.dual_track import SemanticObservation
from openmemo.code.extraction import extract_from_source
from openmemo.code.facts import Unreadable
from openmemo.code.sources import Skipped


def _where_in(given: dict[str, Any]) -> Where:
    return Where(given.pop("repository"), given.pop("path"), given.pop("symbol"), [given.pop("project")])


def _present(found: Located) -> dict[str, Any]:
    return present_file(found.code, found.file) | present_symbol(found.file, found.symbol)


class Extract(KeyView):
    @extend_schema(operation_id="extract", request=inputs.Extract, responses=replies(outputs.Extraction))
    def post(self, request: Request) -> Response:
        """Parse a text, and store nothing."""
        try:
            return self.reply(**extract_from_source(**self.read(inputs.Extract)).to_dict())
        except Unreadable as error:
            raise Invalid(**{"source" if isinstance(error, Skipped) else "language": str(error)}) from error


class PlaceView(KeyView):
    def read_place(self, shape: type[Input] = inputs.Place) -> Where:
        return _where_in(self.read_query(shape))


class Symbols(PlaceView):
    @extend_schema(operation_id="look_up_symbol", parameters=[inputs.Place], responses=replies(outputs.Lookup))
    def get(self, request: Request) -> Response:
        """Look up a symbol: its exact signature, and what is remembered about it."""
        where = self.read_place()
        if not where.symbol.strip():
            raise Invalid(symbol="This field is required.")
        if not (hits := locate(reader := self.viewpoint, where)):
            return self.reply(results=[], next=None, message=why_not_found(reader, where))
        cells = observations.memories_about(reader, [hit.place for hit in hits])
        receipts.record(self.actor, "code", cells)
        results = []
        for hit in hits:
            own = [cell for cell in cells if any(hit.place.items() <= anchor.items() for anchor in cell.anchors or ())]
            details = {
                "definitions": definitions_of(hit.file, hit.symbol.name),
                "observations": [observations.entry(hit, cell) for cell in own if observations.is_observation(cell)],
                "memories": [present_cell(cell) for cell in own if not observations.is_observation(cell)],
            }
            results.append(_present(hit) | details)
        return self.reply(results=results, next=None)


class Outline(PlaceView):
    @extend_schema(operation_id="outline", parameters=[inputs.FilePlace], responses=replies(outputs.Outline))
    def get(self, request: Request) -> Response:
        """List a file's symbols, and what it imports."""
        where = self.read_place(inputs.FilePlace)
        found = locate_one(self.viewpoint, where)
        name, file = found.symbol.name, found.file
        inside = [symbol for symbol in file.symbols.values() if not name or f"{symbol.name}.".startswith(f"{name}.")]
        symbols = [present_symbol(file, symbol) for symbol in inside]
        imports = import_graph.imports_of(found.code, file)
        return self.reply(**present_file(found.code, file), symbols=symbols, imports=imports)


class Dependents(PlaceView):
    @extend_schema(operation_id="dependents", parameters=[inputs.Place], responses=replies(outputs.Dependents))
    def get(self, request: Request) -> Response:
        """List the files that import a file; or with a symbol, those whose imports can reach it."""
        where = self.read_place()
        found = locate_one(self.viewpoint, where)
        dependents = import_graph.dependents_of(found.code, found.file, found.symbol.name)
        return self.reply(**present_file(found.code, found.file), dependents=dependents)


class HistoryQuery(inputs.FilePlace, PageQuery):
    pass


class History(KeyView):
    @extend_schema(
        operation_id="symbol_history", parameters=[HistoryQuery], responses=replies(page_of(outputs.SymbolVersion))
    )
    def get(self, request: Request) -> Response:
        """List a symbol's versions on the tracked branch, oldest first. Give its path and its whole name."""
        where = _where_in(query := self.read_query(HistoryQuery))
        known = repositories.among(self.viewpoint, where.repository, where.projects)
        ids = [Symbol.id_of(repository, path, where.symbol) for repository in known for path in spellings(where.path)]
        symbol = Symbol.objects.filter(pk__in=ids).order_by("repository__name").first()
        if not symbol:
            raise NotFound(f"The tracked branch has never had '{where}'.", code="unknown_symbol")
        names = ("change", "signature", "signature_hash", "body_hash", "created_at")
        versions = SymbolVersion.objects.filter(symbol=symbol)
        return page(
            request, query, versions, ("number",), lambda v: {"version": v.number} | {n: getattr(v, n) for n in names}
        )


class Check(KeyView):
    @extend_schema(operation_id="check_signature", request=inputs.Check, responses=replies(outputs.Checked))
    def post(self, request: Request) -> Response:
        """Hold a remembered signature against the real one."""
        given = self.read(inputs.Check)
        where = reads.named_in(_where_in(given), given["signature"])
        if not (checked := reads.check(self.viewpoint, where, given["signature"])):
            differences = [why_not_found(self.viewpoint, where)]
            return self.reply(matches=False, differences=differences, omissions=[], signature=None, symbol=None)
        found, verdict = checked
        real = {"signature": found.symbol.signature, "symbol": _present(found)}
        return self.reply(matches=not verdict.differences, **verdict._asdict(), **real)


class Observations(CellView, PlaceView):
    @extend_schema(
        operation_id="list_observations", parameters=[inputs.Place], responses=replies(page_of(outputs.DualTrackEntry))
    )
    def get(self, request: Request) -> Response:
        """Read the newest 100 dual-track entries of a symbol, or of a file and all that is in it."""
        where = self.read_place()
        found = locate_one(self.viewpoint, where)
        cells = list(filter(observations.is_observation, observations.memories_about(self.viewpoint, [found.place])))
        receipts.record(self.actor, "code", cells)
        return self.reply(results=[observations.entry(found, cell) for cell in cells], next=None)

    @extend_schema(operation_id="observe", request=inputs.Observation, responses=replies(OutcomeSchema, 200, 201))
    def post(self, request: Request) -> Response:
        """Say what a file or a symbol is for. It is stored as a cell, and screened and versioned as one."""
        given = self.read(inputs.Observation)
        options = {name: given.pop(name) for name in ("reason", "idempotency_key", "timing") if name in given}
        try:
            about = locate_one(self.actor, _where_in(given))
        except NotFound:  # A retry gets its first outcome, even if the code has gone since.
            if not (first := idempotency.first_outcome(self.actor, options.get("idempotency_key", ""))):
                raise
            return self.written(Outcome.replayed(first))
        fields = observations.fields_for(about, SemanticObservation.from_dict(given))
        fields |= {name: given[name] for name in ("visibility", "confidence") if name in given}
        return self.written(write_cell(actor=self.actor, draft=Draft(fields, **options)))
