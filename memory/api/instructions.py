"""Instruction files, in and out."""

import math
from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance.absolute_urls import absolute_url
from governance.api.base import KeyView
from governance.api.fields import Choice, Flag, Input, Strings, TagMap, Text, Whole
from governance.api.schema import example, replies
from memory.api.serializers import inputs, outputs
from memory.context import receipts
from memory.instructions import exports, imports, preview, writes
from memory.instructions.entries import MOST_ENTRIES
from memory.models import RuleImport
from memory.rules import holds
from openmemo.instructions import LARGEST


def texts_by_path(**options: Any) -> Any:
    return s.DictField(child=Text(allow_blank=True, max_length=LARGEST), **options)


@example(project="billing", files={"AGENTS.md": "## Testing\n\n- Run the tests before every commit."})
class InstructionFiles(Input):
    files = texts_by_path(help_text="Texts, by their path in the repository.")
    project = Text(allow_blank=True, help_text="Empty, if the rules are for every project.")
    whole = Flag(default=False, help_text="These are all of its files, so any others have been removed.")


@example(project="billing", files={"AGENTS.md": "- Run the tests before every commit."})
class FilesToJudge(InstructionFiles):
    start = Whole(default=0, min_value=0, help_text="The last reply's `next`.")


class EntryChoice(s.Serializer):
    index = Whole(min_value=0)
    ticked = Flag(required=False, help_text="For a removed entry, true deletes its cell.")
    mandatory = Flag(required=False)
    replaces = Flag(required=False, help_text="For a changed entry. False keeps the earlier one beside it.")
    content = Text(required=False)
    resolution = Choice(writes.RESOLUTIONS, required=False, help_text="Settles its conflicts. Without, it is held.")
    release = Flag(required=False, help_text="For a flagged entry: it is harmless. Without, it is quarantined.")
    guards = Strings(
        child=inputs.GuardField(), required=False, help_text="All that it is to have. By default, those that it has."
    )
    add_tags = TagMap(required=False)


@example(choices=[{"index": 0, "add_tags": {"skill": ["test"]}}])
class Accepting(Input):
    strict = True
    choices = Strings(child=EntryChoice(), default=list, max_length=2 * MOST_ENTRIES)


@example(tags={"project": ["billing"]}, format="agents")
class Exporting(Input):
    tags = TagMap(default=tuple, help_text="The scope: project, agent, prod, proj and init.")
    format = Choice(exports.FORMATS, default="agents")


class Planned(s.Serializer):
    project = s.CharField(allow_null=True)
    entries = s.ListField(
        child=s.DictField(), help_text="Each has `content`, `section`, `mandatory`, `file` and `line`."
    )
    removed = s.ListField(child=s.DictField(), help_text="Imported before, and no longer in the files.")
    conflicts = s.ListField(child=s.DictField(), help_text="Each has an `entry`, an `other` and a `reason`.")
    duplicates = s.ListField(child=s.DictField())
    flagged = s.ListField(child=s.DictField(), help_text="Each has an `entry`, a `kind` and a `reason`.")
    notes = outputs.texts()


class Previewed(Planned):
    next = s.IntegerField(allow_null=True, help_text="Unless it is null, send the request again with this as `start`.")


class Import(Planned):
    id = s.UUIDField()
    url = s.CharField()
    state = s.ChoiceField(RuleImport.State.values)
    done, total = s.IntegerField(), s.IntegerField()
    waits_for = s.CharField(help_text="Why it is making no progress, if the server knows.")
    outcomes = s.DictField(child=s.IntegerField())


class Exported(s.Serializer):
    files = s.DictField(child=s.CharField())
    rules = s.IntegerField()
    warnings = outputs.texts(required=False)


class Preview(KeyView):
    @extend_schema(operation_id="preview_rules", request=FilesToJudge, responses=replies(Previewed))
    def post(self, request: Request) -> Response:
        """Split and judge instruction files, and store nothing. It judges for 20 seconds, and says where to go on."""
        data = self.read(FilesToJudge)
        # A reviewer's program that knows nothing of `start` still gets everything.
        seconds = math.inf if self.actor.can_review and "start" not in self.body else holds.SECONDS_OF_JUDGING
        return self.reply(**preview.preview(self.actor, **data, seconds=seconds))


class ImportView(KeyView):
    def show(self, row: RuleImport) -> Response:
        return self.reply(**imports.present(row), url=absolute_url(self.request, row.get_absolute_url()))


class Imports(ImportView):
    @extend_schema(operation_id="start_import", request=InstructionFiles, responses=replies(Import))
    def post(self, request: Request) -> Response:
        """Have the worker judge instruction files. Poll until `state` is ready, and then accept. For reviewers."""
        data = self.read(InstructionFiles)
        return self.show(imports.start(actor=self.actor, **data))


class ImportDetail(ImportView):
    @extend_schema(operation_id="get_import", responses=replies(Import))
    def get(self, request: Request, id: UUID) -> Response:
        """Read an import's progress, and its preview or what came of it."""
        self.read_query()
        return self.show(imports.get(self.actor, id))


class Accept(ImportView):
    @extend_schema(operation_id="accept_import", request=Accepting, responses=replies(Import))
    def post(self, request: Request, id: UUID) -> Response:
        """Have the worker write the ticked entries. Conflicts and flags that are not settled go to the queue."""
        data = self.read(Accepting)
        return self.show(imports.accept(actor=self.actor, import_id=id, **data))


class Export(KeyView):
    @extend_schema(operation_id="export_rules", request=Exporting, responses=replies(Exported))
    def post(self, request: Request) -> Response:
        """Write the shared rules in force for a scope as AGENTS.md, or as Cursor's files."""
        data = self.read(Exporting)
        exported = exports.export(self.actor, data["tags"], data["format"])
        receipts.record(self.actor, "list", exported.rules)
        self.warnings += exported.warnings
        return self.reply(files=exported.files, rules=len(exported.rules))
