"""Rules without memories: checking those that an agent holds, detecting tags, and a copy of the book."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance import tags
from governance.api.base import KeyView
from governance.api.fields import Input, TagMap, Text
from governance.api.schema import example, replies
from memory.api.compat import first_release
from memory.api.serializers import inputs, outputs
from memory.context import receipts
from memory.models import Cell
from memory.presenters import present_cell, present_layout
from memory.rules.delivery import deliver
from memory.rules.offline_rulebook import UNREADABLE, copy_for
from memory.storage import rulebook
from openmemo.rules.block import rules_hash, rules_section


@example(text="Deploy the billing service", rules_hash="From the last context")
class GuardrailInput(inputs.Task):
    rules_hash = Text(default="", allow_blank=True, max_length=200, help_text="Of the rules that the agent holds.")


@example(text="Deploy the billing service", files=["infra/main.tf"])
class DetectInput(inputs.Wording):
    pass


class BookQuery(Input):
    revision = s.UUIDField(required=False, help_text="If it is current, `rules` and `vocabulary` are null.")


class Verdict(s.Serializer):
    status = s.ChoiceField(["ok", "stale", "absent"])
    rules_hash = s.CharField()
    block = s.CharField(help_text="The rules that apply now.")
    rules = outputs.Cell(many=True)
    revision = s.UUIDField()
    warnings = outputs.texts(required=False)


class Detected(s.Serializer):
    tags = TagMap()
    warnings = outputs.texts(required=False)


class BookCopy(s.Serializer):
    revision = s.UUIDField()
    tags = s.ListField(child=s.CharField(), help_text="Those that the key adds to a context.")
    projects = s.ListField(child=s.CharField(), help_text="Those that it adds to a context that names none.")
    rules = s.ListField(child=s.DictField(), allow_null=True, help_text="The same for every agent of the key.")
    own_rules = s.ListField(child=s.DictField(), help_text="Those that name this agent.")
    vocabulary = s.ListField(child=s.DictField(), allow_null=True)
    retired = s.ListField(
        child=s.DictField(), allow_null=True, help_text="Fingerprints of what rules once said, and say no longer."
    )


class Guardrail(KeyView):
    @extend_schema(operation_id="guardrail", request=GuardrailInput, responses=replies(Verdict))
    def post(self, request: Request) -> Response:
        """Say whether an agent holds the rules for a task: ok, stale, or absent if it gave no hash."""
        data = self.read(GuardrailInput)
        held, host = data.pop("rules_hash").strip(), data.pop("host")
        rules = (delivery := deliver(self.viewpoint, given=data.pop("tags"), **data)).rules
        receipts.record(self.actor, "guardrail", rules=rules, host=host, context=delivery.tags)
        return self.reply(
            status="absent" if not held else "ok" if held == rules_hash(rules) else "stale",
            rules_hash=rules_hash(rules),
            block=rules_section(rules),
            rules=[present_cell(rule) for rule in rules],
            revision=rulebook.revision(),
        )


class Detect(KeyView):
    @extend_schema(operation_id="detect", request=DetectInput, responses=replies(Detected))
    def post(self, request: Request) -> Response:
        """Find the triggering tags in a text and in file paths."""
        data = self.read(DetectInput)
        return self.reply(tags=tags.to_mapping(deliver(self.viewpoint, **data).detected))


class RuleBook(KeyView):
    @extend_schema(operation_id="copy_rule_book", parameters=[BookQuery], responses=replies(BookCopy))
    def get(self, request: Request) -> Response:
        """Every rule that can bind the caller, for a client to match by itself during an outage."""
        known = self.read_query(BookQuery).get("revision")
        copy = copy_for(self.viewpoint, known)
        return self.reply(
            revision=copy.revision,
            tags=sorted(copy.tags),
            projects=self.viewpoint.projects,
            rules=copy.common and [_present_rule(rule, request) for rule in copy.common],
            own_rules=[_present_rule(rule, request) for rule in copy.own],
            vocabulary=copy.cues and [{"tag": cue.tag, "words": cue.words, "paths": cue.paths} for cue in copy.cues],
            retired=copy.retired and [wording._asdict() for wording in copy.retired],
        )


def _present_rule(rule: Cell, request: Request) -> dict[str, Any]:
    names = ("id", "version", "priority", "paths", "sequence")
    expires_at = rule.expires_at and rule.expires_at.isoformat(timespec="microseconds")
    formatted = {"tags": tags.to_mapping(rule.tags), "expires_at": expires_at, **present_layout(rule.layout)}
    content = first_release.content_of(rule) if first_release.is_first_client(request) else rule.content
    formatted |= {name: value for name in ("guards", "overrides") if (value := getattr(rule, name))}
    unreadable = {"unreadable": True} if rule.content is UNREADABLE else {}
    return {name: getattr(rule, name) for name in names} | formatted | {"content": content} | unreadable
