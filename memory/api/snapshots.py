"""Snapshots, export and erasure."""

from typing import Any
from uuid import UUID

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance.absolute_urls import absolute_url
from governance.api.base import KeyView
from governance.api.fields import MAX_REASON, Flag, Input, Text
from governance.api.pagination import PageQuery, page
from governance.api.schema import Error, example, page_of, replies
from memory import models
from memory.api.serializers import outputs
from memory.presenters import present_cell
from memory.safety import erasure
from memory.snapshots import services
from memory.transfer.exports import export


@example(label="Before the import")
class NewSnapshot(Input):
    label = Text()  # type: ignore[assignment]


class Snapshot(s.Serializer):
    id = s.UUIDField()
    label = s.CharField()  # type: ignore[assignment]
    actor = s.CharField()
    created_at = s.DateTimeField()
    constitution = s.IntegerField()
    counts = s.DictField(child=s.IntegerField())


class Window(Input):
    offset = s.IntegerField(min_value=0, default=0)
    limit = s.IntegerField(min_value=0, max_value=5000, default=500)


class Comparing(Window):
    to = Text(required=False, help_text="Another snapshot. By default, the present.")


@example(confirm=False)
class Restoring(Window):
    strict = True
    confirm = Flag(default=False, help_text="Without it, this only previews.")
    token = Text(required=False, help_text="From the preview. 409 if the restore would now do anything else.")


class Differences(s.Serializer):
    counts = s.DictField(child=s.IntegerField())
    changes = s.ListField(child=s.DictField(), help_text="Each has `fields`, with an `old` and a `new` value.")
    token = s.CharField(required=False)
    undo = s.UUIDField(required=False, help_text="After a restore: the snapshot that was taken just before.")


class Snapshots(KeyView):
    @extend_schema(operation_id="list_snapshots", parameters=[PageQuery], responses=replies(page_of(Snapshot)))
    def get(self, request: Request) -> Response:
        """List the snapshots, oldest first. For people."""
        query = self.read_query(PageQuery)
        services.require_reader_of_all(self.actor)
        snapshots = models.Snapshot.objects.select_related("actor")
        return page(request, query, snapshots, ("created_at", "id"), services.present)

    @extend_schema(operation_id="commit_snapshot", request=NewSnapshot, responses=replies(Snapshot, 201))
    def post(self, request: Request) -> Response:
        """Take a snapshot of cells, beliefs and the constitution. For reviewers."""
        data = self.read(NewSnapshot)
        return Response(services.present(services.commit(actor=self.actor, **data)), 201)


class SnapshotDetail(KeyView):
    @extend_schema(operation_id="get_snapshot", responses=replies(Snapshot))
    def get(self, request: Request, name: str) -> Response:
        """Read a snapshot, by its id or its label."""
        self.read_query()
        return Response(services.present(services.find(self.actor, name)))


class Diff(KeyView):
    @extend_schema(operation_id="diff_snapshot", parameters=[Comparing], responses=replies(Differences))
    def get(self, request: Request, name: str) -> Response:
        """List what has changed since a snapshot, field by field."""
        data = self.read_query(Comparing)
        other = services.find(self.actor, data.pop("to")) if "to" in data else None
        return self.reply(**services.diff(services.find(self.actor, name), other).present(**data))


class Restore(KeyView):
    @extend_schema(operation_id="restore_snapshot", request=Restoring, responses=replies(Differences))
    def post(self, request: Request, name: str) -> Response:
        """Preview going back to a snapshot, or do it. For admins."""
        data = self.read(Restoring)
        snapshot, token = services.find(self.actor, name), data.pop("token", None)
        if not data.pop("confirm"):
            plan = services.preview(snapshot)
            return self.reply(**plan.present(**data), token=plan.token)
        before, changes = services.restore(actor=self.actor, snapshot=snapshot, token=token)
        return self.reply(**changes.present(**data), undo=before.id)


class Export(KeyView):
    @extend_schema(operation_id="export", responses={(200, "application/jsonl"): str, "4XX": Error})
    def get(self, request: Request) -> StreamingHttpResponse:
        """Stream everything as JSON Lines, with encrypted collections in plain text. For admins."""
        self.read_query()
        return StreamingHttpResponse(export(actor=self.actor), content_type="application/jsonl")


@example(reason="A customer's address was stored by mistake.", text="12 Example Street")
class Erasing(Input):
    strict = True
    reason = Text(max_length=MAX_REASON)
    text = Text(required=False, help_text="Erase only this, in any case.")
    everything = Flag(default=False, help_text="Instead of `text`: erase it all, and delete the cell.")
    token = Text(required=False, help_text="From a GET of this address. 409 if those cells have changed since.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.pop("everything") == ("text" in attrs):
            raise s.ValidationError({"text": "Give either this, or `everything`."})
        return attrs


class Erased(s.Serializer):
    tombstone = s.UUIDField()
    cells = s.ListField(child=s.UUIDField())
    elsewhere = outputs.texts(help_text="Pages of other entries that hold the text.")
    remains_in = outputs.texts(
        help_text="Which of `tags`, `paths`, `scene`, `anchors`, `guards` and `session_id` hold it. They stay."
    )


class Erasable(s.Serializer):
    cells = outputs.Cell(many=True)
    token = s.CharField()


class Erase(KeyView):
    @extend_schema(operation_id="preview_erasure", responses=replies(Erasable))
    def get(self, request: Request, id: UUID) -> Response:
        """List the cell and the copies that erasing it may rewrite. For admins."""
        self.read_query()
        cells, token = erasure.preview(actor=self.actor, cell_id=id)
        return self.reply(cells=list(map(present_cell, cells)), token=token)

    @extend_schema(operation_id="erase_cell", request=Erasing, responses=replies(Erased))
    def post(self, request: Request, id: UUID) -> Response:
        """Remove text from a cell, its history and its copies, for good. For admins."""
        data = self.read(Erasing)
        erased = erasure.erase(actor=self.actor, cell_id=id, **data)
        elsewhere = [absolute_url(request, path) for path in erased.elsewhere]
        cells = [cell.id for cell in erased.cells]
        return self.reply(tombstone=erased.tombstone.id, cells=cells, elsewhere=elsewhere, remains_in=erased.remains_in)
