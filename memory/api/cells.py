from collections.abc import Callable
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance import access, tags
from governance.absolute_urls import absolute_url
from governance.api.base import KeyView, unknown_field_warnings, validate
from governance.api.fields import SessionInput
from governance.api.pagination import PageQuery, page
from governance.api.schema import AGENT_ID, USER_ID, page_of, replies
from governance.errors import Forbidden, Invalid, NotFound, Refusal
from governance.idempotency import first_outcome
from governance.text import storage_problem
from memory.api.serializers import inputs, outputs
from memory.cells import contradictions, edits, expectations
from memory.cells.keyed import set_keyed
from memory.cells.outcomes import Outcome
from memory.cells.writes import Draft, write_cell, write_cells
from memory.context import receipts
from memory.domain.state import FIELDS
from memory.models import Cell, CellVersion
from memory.presenters import present_cell, present_finding, present_version
from memory.reviews.flags import flag_cell
from memory.storage import anchors, permissions, reads

STORED = ("created", "held", "quarantined", "flagged")


def split_cell_fields(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A cell's own fields, and the rest."""
    fields = {name: value for name, value in given.items() if name in FIELDS}
    return fields, {name: value for name, value in given.items() if name not in fields}


class CellView(KeyView):
    @cached_property
    def expected(self) -> expectations.Expected:
        return expectations.expected()

    def present(self, outcome: Outcome, warnings: list[str] | None = None) -> dict[str, Any]:
        reply: dict[str, Any] = present_cell(outcome.cell) if outcome.cell else {"id": None}
        reply["outcome"] = outcome.name
        warnings = list(self.warnings if warnings is None else warnings)
        if outcome.cell and outcome.cell.lapsed:
            warnings.append("expires_at has passed, so this entry reaches no agent.")
        warnings += expectations.warnings(self.actor, outcome, self.expected)
        if outcome.review_id:
            url = absolute_url(self.request, reverse("review", args=[outcome.review_id]))
            reply |= {"review_id": outcome.review_id, "review_status": outcome.review_status, "review_url": url}
        if check := outcome.check:
            for name, findings in (("conflicts", check.blocking), ("nearest", check.nearest)):
                reply[name] = [present_finding(finding) for finding in findings]
        return reply | {name: value for name, value in [("message", outcome.message), ("warnings", warnings)] if value}

    def written(self, outcome: Outcome) -> Response:
        return Response(self.present(outcome), 201 if outcome.name in STORED else 200)

    def listing(self, query: dict[str, Any], rows: QuerySet[Any], present: Callable[[Cell], Any]) -> Response:
        """A page of cells, or of one version of each, with a receipt."""
        actor, given = self.viewpoint, []

        def checked(row: Cell | CellVersion) -> Any:
            if isinstance(row, Cell):
                cells = reads.as_seen_by(actor, [row])
            else:
                cells = [row.as_cell()] if actor.reads_all or row.is_sealed else []
            anchors.mark_and_queue_stale(actor, cells if isinstance(row, Cell) else [])
            given.extend(cells)
            return next(map(present, cells), None)

        response = page(self.request, query, rows, ("sequence",), checked)
        receipts.record(self.actor, "list", given)
        return response


class Cells(CellView):
    @extend_schema(operation_id="list_cells", parameters=[inputs.CellQuery], responses=replies(page_of(outputs.Cell)))
    def get(self, request: Request) -> Response:
        """List cells in the order written. Tags match exactly, and no model is needed."""
        query = self.read_query(inputs.CellQuery, lists=("tag",))
        actor, moment, wanted = self.viewpoint, query.get("as_of"), tags.parse(query["tag"], "tag")
        access.require_projects(actor, wanted)
        if "collection" in query:
            permissions.require_collection(query["collection"])
        status = query["status"] if actor.reads_all or query["status"] != "all" else "active"
        conditions = [
            Q(**{name: query[name] for name in ("collection", "mandatory") if name in query}),
            reads.in_scene(query["scene"]),
            reads.with_tags(wanted),
            reads.with_metadata(query.get("metadata"), moment),
            Q() if status == "all" else reads.with_status(status, moment),
        ]
        if not moment:
            return self.listing(query, reads.visible_cells(actor).with_related().filter(*conditions), present_cell)
        versions = reads.versions_at(actor, moment).filter(*conditions).annotate(sequence=F("cell__sequence"))
        return self.listing(query, versions, lambda cell: present_cell(cell, moment))

    @extend_schema(operation_id="write_cell", request=inputs.NewCell, responses=replies(outputs.Outcome, 200, 201))
    def post(self, request: Request) -> Response:
        """Write a cell. 201 if it was created or held; 200 for a duplicate, or for filtered small talk."""
        fields, options = split_cell_fields(self.read(inputs.NewCell))
        return self.written(write_cell(actor=self.actor, draft=Draft(fields, **options)))


class Keyed(CellView):
    @extend_schema(
        operation_id="set_keyed_cell", request=inputs.KeyedCell, responses=replies(outputs.Outcome, 200, 201)
    )
    def post(self, request: Request) -> Response:
        """Write, edit or delete the caller's own cell that has this key."""
        fields, options = split_cell_fields(self.read(inputs.KeyedCell))
        key, delete = options.pop("key"), options.pop("delete")
        return self.written(set_keyed(actor=self.actor, key=key, draft=Draft(fields, **options), delete=delete))


class Written(CellView):
    @extend_schema(operation_id="find_write", parameters=[AGENT_ID, USER_ID], responses=replies(outputs.Written))
    def get(self, request: Request, key: str) -> Response:
        """Find what came of the caller's write with this idempotency key."""
        self.read_query()
        if storage_problem(key) or not (first := first_outcome(self.actor, key)):
            raise NotFound("No write of yours had that idempotency key.")
        return self.reply(
            id=first["cell"]["cell_id"] if first.get("cell") else first.get("id"), outcome=first.get("name")
        )


class CellBatch(CellView):
    @extend_schema(operation_id="write_cells", request=inputs.Batch, responses=replies(outputs.BatchResults))
    def post(self, request: Request) -> Response:
        """Write up to 500 cells. Each gets its own outcome or error, in order."""
        given = self.read(inputs.Batch)
        items = given["cells"]
        drafts = [self.draft(item) for item in items]
        written = iter(write_cells(actor=self.actor, drafts=[draft for draft in drafts if isinstance(draft, Draft)]))
        results = []
        for item, draft in zip(items, drafts, strict=True):
            result = next(written) if isinstance(draft, Draft) else draft
            if isinstance(result, Refusal):
                results.append(result.as_dict())
            else:
                mark = {"retried": True} if given["mark_retries"] and result.is_replay else {}
                results.append(self.present(result, unknown_field_warnings(inputs.NewCell, item)) | mark)
        return Response({"results": results})

    def draft(self, item: Any) -> Draft | Refusal:
        try:
            fields, options = split_cell_fields(validate(inputs.NewCell, [] if item is None else item))
        except Refusal as refusal:
            return refusal
        if options.pop("agent_id", None) not in (None, "", self.actor.principal.name) and not self.actor.is_person:
            problem = f"This batch is written as {self.actor.principal}. Name the agent once, beside `cells`."
            return self.audited(Forbidden(problem, code="wrong_agent"), "cell.create")
        if self.actor.end_user and options.get("user_id", named := self.actor.end_user.user_id) != named:
            return Invalid(user_id="The batch names another end user. Name them on each cell, or once beside `cells`.")
        return Draft(fields, **options)


class CellDetail(CellView):
    @extend_schema(operation_id="get_cell", parameters=[AGENT_ID, USER_ID], responses=replies(outputs.CellDetail))
    def get(self, request: Request, id: UUID) -> Response:
        """Read a cell. To an agent, one that is hidden or not active is missing."""
        self.read_query(SessionInput)
        actor = self.viewpoint
        cell = reads.get_cell(actor, id)
        anchors.mark_and_queue_stale(actor, [cell])
        receipts.record(self.actor, "read", [cell])
        conflicts = contradictions.rivals_of(actor, [cell]).get(cell.id, [])
        return Response(present_cell(cell) | {"conflicts": conflicts, "supersedes": reads.superseded_ids(actor, cell)})

    @extend_schema(operation_id="edit_cell", request=inputs.CellEdit, responses=replies(outputs.Outcome))
    def patch(self, request: Request, id: UUID) -> Response:
        """Change the given fields; `tags` replaces all tags. A held edit leaves the cell as it is."""
        changes, options = split_cell_fields(self.read(inputs.CellEdit))
        return Response(self.present(edits.edit_cell(actor=self.actor, cell_id=id, changes=changes, **options)))

    @extend_schema(operation_id="delete_cell", parameters=[inputs.Deletion], responses=replies(outputs.Outcome))
    def delete(self, request: Request, id: UUID) -> Response:
        """Delete a cell. Its history stays. The options may be in the query or in a JSON body."""
        options = self.read(inputs.Deletion, {**request.query_params.dict(), **self.body})
        return Response(self.present(edits.delete_cell(actor=self.actor, cell_id=id, **options)))


class Versions(CellView):
    @extend_schema(operation_id="list_versions", parameters=[PageQuery], responses=replies(page_of(outputs.Version)))
    def get(self, request: Request, id: UUID) -> Response:
        """List a cell's versions, oldest first. Agents see those that were active and visible to them."""
        query, actor = self.read_query(PageQuery), self.viewpoint
        versions = reads.visible_versions(actor).filter(cell=reads.get_cell(actor, id))

        def present(version: CellVersion) -> dict[str, Any] | None:
            return present_version(version) if actor.reads_all or version.is_sealed else None

        return page(request, query, versions, ("number",), present)


class Proposals(CellView):
    @extend_schema(operation_id="propose", request=inputs.Proposal, responses=replies(outputs.Outcome, 200, 201))
    def post(self, request: Request, id: UUID) -> Response:
        """Ask a person to change, or to delete, an entry that you may not."""
        changes, options = split_cell_fields(self.read(inputs.Proposal))
        return self.written(edits.propose_change(actor=self.actor, cell_id=id, changes=changes, **options))


class Flags(CellView):
    @extend_schema(operation_id="flag_cell", request=inputs.Flagging, responses=replies(outputs.Outcome, 200, 201))
    def post(self, request: Request, id: UUID) -> Response:
        """Tell a person that an entry is wrong, without proposing a text."""
        options = self.read(inputs.Flagging)
        return self.written(flag_cell(actor=self.actor, cell_id=id, **options))


class Revert(CellView):
    @extend_schema(operation_id="revert_cell", request=inputs.Revert, responses=replies(outputs.Outcome))
    def post(self, request: Request, id: UUID) -> Response:
        """Append an earlier version's state. For a person, this also brings back what is no longer active."""
        options = self.read(inputs.Revert)
        return Response(self.present(edits.revert_cell(actor=self.actor, cell_id=id, **options)))
