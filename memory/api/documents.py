import base64
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from governance import tags
from governance.api.base import KeyView
from governance.api.fields import MAX_REASON, Choice, Instant, JSONObject, SessionInput, Strings, TagMap, Text
from governance.api.pagination import PageQuery, page
from governance.api.parsers import JSONParser
from governance.api.schema import example, page_of, replies
from governance.errors import Invalid, NotFound
from governance.models import Visibility
from governance.text import storage_problem
from memory.api.cells import split_cell_fields
from memory.api.serializers import outputs
from memory.context import receipts
from memory.context.budgeted_recall import filters
from memory.documents import loaders, reads, writes
from memory.documents.presenters import present_document, present_ingested
from memory.domain.token_count import count_tokens
from memory.models import Cell


class DocumentChanges(SessionInput):
    collection = Text(required=False, help_text="By default, docs.")
    tags = TagMap(required=False)
    visibility = Choice(Visibility.values, required=False)
    expires_at = Instant(required=False, allow_null=True)
    reason = Text(default="", allow_blank=True, max_length=MAX_REASON)


@example(name="runbooks/backups.md", content="# Backups\n\nThey run at 02:00 UTC, and are kept for 30 days.")
class NewDocument(DocumentChanges):
    name = Text(help_text="Its ending says its format. With its project, it identifies the document.")
    content = Text(required=False, allow_blank=True)
    content_base64 = Text(required=False, allow_blank=True, help_text="The file's bytes, instead of `content`.")


class DocumentsQuery(SessionInput, PageQuery):
    project = Text(default="", help_text="Leave out other projects' documents.")
    tag = Strings(child=Text(), default=list)


class Naming(SessionInput):
    project = Text(default="", help_text="To tell documents of one name apart.")


class Reading(Naming):
    page = s.IntegerField(required=False, min_value=1, help_text="Without it, the whole document.")
    revision = s.IntegerField(required=False, min_value=1)
    budget = s.IntegerField(required=False, min_value=0, help_text="Tokens. It gives whole pages, and at least one.")


class Document(s.Serializer):
    id = s.UUIDField()
    name, title, format, owner, collection, visibility = (s.CharField() for _ in range(6))
    front_matter = JSONObject()
    revision = s.IntegerField()
    tags = TagMap()
    updated_at = s.DateTimeField()


class Ingested(Document):
    outcome = s.ChoiceField(["created", "updated", "metadata_only", "unchanged", "deleted"])
    chunks = s.DictField(child=s.IntegerField(), help_text="How many were `added`, `removed` and `kept`.")
    review_ids = s.ListField(child=s.UUIDField(), help_text="Of the chunks that were quarantined.")
    warnings = outputs.texts(required=False)


class DocumentText(Document):
    content = s.CharField()
    page = s.IntegerField(allow_null=True)
    page_count = s.IntegerField()
    next_page = s.IntegerField(allow_null=True)
    links, backlinks = Document(many=True), Document(many=True)
    revisions = s.ListField(child=s.DictField(), help_text="Each has `revision`, `actor`, `reason` and `created_at`.")


class DocumentView(KeyView):
    def done(self, ingested: writes.Ingested) -> Response:
        self.warnings += ingested.warnings
        response = self.reply(**present_ingested(ingested))
        response.status_code = 201 if ingested.outcome == "created" else 200
        return response


class Documents(DocumentView):
    parser_classes = [JSONParser, MultiPartParser]

    @extend_schema(operation_id="list_documents", parameters=[DocumentsQuery], responses=replies(page_of(Document)))
    def get(self, request: Request) -> Response:
        """List documents, oldest first."""
        query = self.read_query(DocumentsQuery, lists=("tag",))
        actor = self.viewpoint
        found = reads.heads(actor).filter(filters(actor, "", tags.parse(query["tag"], "tag"), query["project"]))
        return page(request, query, found, ("sequence",), lambda head: head.is_intact and present_document(head))

    @extend_schema(
        operation_id="ingest", request={"application/json": NewDocument}, responses=replies(Ingested, 200, 201)
    )
    def post(self, request: Request) -> Response:
        """Store a document, or revise it. A form works too, with `file`, and `tag` for each dimension:value."""
        data, raw = self.from_form(request) if request.content_type.startswith("multipart/") else self.from_json()
        fields, options = split_cell_fields(data)
        return self.done(writes.ingest(actor=self.actor, raw=raw, fields=fields, **options))

    def from_form(self, request: Request) -> tuple[dict[str, Any], bytes]:
        form: dict[str, Any] = request.POST.dict()
        if len(files := request.FILES.getlist("file")) != 1:
            raise Invalid(file="Send one file.")
        file: UploadedFile = files[0]
        loaders.require_small(file.size or 0)
        if form.pop("tag", None):
            form["tags"] = tags.to_mapping(tags.parse(request.POST.getlist("tag"), "tag"))
        data = self.read(NewDocument, {"name": file.name} | form)
        return {name: value for name, value in data.items() if not name.startswith("content")}, file.read()

    def from_json(self) -> tuple[dict[str, Any], bytes]:
        # From the stream: the usual way has the limit of other requests.
        data = self.read(NewDocument, JSONParser().parse(self.request.stream) if self.request.stream else {})
        if ("content" in data) == ("content_base64" in data):
            raise Invalid(content="Give either this, or `content_base64`.")
        if "content" in data:
            return data, data.pop("content").encode()
        try:
            return data, base64.b64decode("".join(data.pop("content_base64").split()), validate=True)
        except ValueError as error:
            raise Invalid(content_base64="Is not valid Base64.") from error


class DocumentDetail(DocumentView):
    def find(self, named: str, project: str = "", *, to_read: bool = False) -> Cell:
        if storage_problem(named):
            raise NotFound("There is no such document.")
        return reads.find(self.viewpoint if to_read else self.actor, named, project)

    @extend_schema(operation_id="get_document", parameters=[Reading], responses=replies(DocumentText))
    def get(self, request: Request, named: str) -> Response:
        """Read a document or a page of it, by its id or its name."""
        query, actor = self.read_query(Reading), self.viewpoint
        current = self.find(named, query["project"], to_read=True)
        head, cells = reads.chunks(actor, current, query.get("revision"))
        pages, first = reads.paged(head, cells), query.get("page", 1)
        if first > len(pages):
            raise NotFound(f"Its last page is {len(pages)}.")
        given, room, last = list(pages[first - 1]), query.get("budget", float("inf")), first
        room -= sum(count_tokens(cell.content) for cell in given)
        for more in [] if "page" in query else pages[1:]:
            if (room := room - sum(count_tokens(cell.content) for cell in more)) < 0:
                break
            given += more
            last += 1
        receipts.record(self.actor, "read", [head, *given])
        return self.reply(
            **present_document(head),
            content=reads.joined(given),
            page=query.get("page"),
            page_count=len(pages),
            next_page=last + 1 if last < len(pages) else None,
            **{name: list(map(present_document, linked)) for name, linked in reads.links(actor, head).items()},
            revisions=[
                {"revision": v.number, "actor": v.actor.name, "reason": v.payload.reason, "created_at": v.created_at}
                for v in reads.revisions(actor, current)
            ],
        )

    @extend_schema(operation_id="edit_document", request=DocumentChanges, responses=replies(Ingested))
    def patch(self, request: Request, named: str) -> Response:
        """Change a document's collection, tags, visibility or expiry. `tags` replaces all tags."""
        fields, options = split_cell_fields(self.read(DocumentChanges))
        return self.done(writes.amend(actor=self.actor, head=self.find(named), fields=fields, **options))

    @extend_schema(operation_id="delete_document", parameters=[Naming], responses=replies(Ingested))
    def delete(self, request: Request, named: str) -> Response:
        """Delete a document with all its chunks. People can still read their history."""
        head = self.find(named, self.read_query(Naming)["project"])
        writes.delete(actor=self.actor, head=head)
        return self.done(writes.Ingested(head, "deleted"))
