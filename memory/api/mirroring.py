"""Instruction files that live in git: checking a change, and syncing what was merged."""

from dataclasses import asdict
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.base import KeyView
from governance.api.fields import Input, Instant, Strings, Text
from governance.api.schema import example, replies
from governance.locks import lock_if_free
from memory.api.instructions import FilesToJudge, texts_by_path
from memory.api.serializers import outputs
from memory.instructions import checks, syncs


@example(project="billing", files={"AGENTS.md": "- Run the tests before every commit."})
class CheckInput(FilesToJudge):
    base = texts_by_path(required=False, help_text="The files before a change. Only what it brings is reported.")


@example(
    files={"AGENTS.md": "- Run the tests before every commit."},
    commit="4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    author="Ana",
    committed_at="2026-01-05T09:30:00Z",
)
class SyncInput(Input):
    files = texts_by_path(help_text="All of the project's instruction files, by their path.")
    project = Text(required=False, help_text="If the checkout names one. It must be the key's.")
    commit = s.RegexField(r"^[0-9a-f]{40,64}$", max_length=64)
    author = Text(max_length=200, allow_blank=True)
    committed_at = Instant()
    ancestors = Strings(child=Text(max_length=64), default=list, max_length=1000, help_text="The nearest first.")


class CheckedRules(s.Serializer):
    findings = s.ListField(child=s.DictField(), help_text="Each has a `kind`, a `file`, a `line` and a `message`.")
    notes = outputs.texts()
    patch = s.CharField(help_text="It brings the files up to date with what people have changed here.")
    next = s.IntegerField(allow_null=True, help_text="Unless it is null, send the request again with this as `start`.")


class SyncedRules(s.Serializer):
    id = s.UUIDField()
    state = s.ChoiceField(["applying", "done"])
    project, commit = s.CharField(), s.CharField()
    done, total = s.IntegerField(), s.IntegerField()
    outcomes = s.DictField(child=s.IntegerField())
    entries = s.ListField(child=s.DictField(), help_text="Those that changed or wait, by `file` and `line`.")
    notes = outputs.texts()


class MirrorView(KeyView):
    takes_sync_keys = True


class Check(MirrorView):
    @extend_schema(operation_id="check_rules", request=CheckInput, responses=replies(CheckedRules))
    def post(self, request: Request) -> Response:
        """Find conflicts, duplicates and outdated rules in instruction files. A key runs one check at a time."""
        data = self.read(CheckInput)
        with lock_if_free(f"check {self.key.pk}") as is_free:
            if not is_free:
                raise Throttled(2, "This key is running another check.")
            return self.reply(**asdict(checks.check_files(self.actor, **data)))


class Sync(MirrorView):
    @extend_schema(operation_id="sync_rules", request=SyncInput, responses=replies(SyncedRules))
    def post(self, request: Request) -> Response:
        """Mirror a commit's instruction files into the sync key's project. Poll until `state` is done."""
        data = self.read(SyncInput)
        named = {"files": data.pop("files"), "project": data.pop("project", None)}
        return self.reply(**syncs.present(syncs.start(actor=self.actor, source=syncs.Commit(**data), **named)))


class SyncDetail(MirrorView):
    @extend_schema(operation_id="get_sync", responses=replies(SyncedRules))
    def get(self, request: Request, id: UUID) -> Response:
        """Read a sync's progress, and what came of it."""
        self.read_query()
        return self.reply(**syncs.present(syncs.get(self.actor, id)))
