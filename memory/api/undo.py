from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.base import KeyView
from governance.api.fields import MAX_REASON, Input, Instant, Strings, Text
from governance.api.schema import example, replies
from memory.api.serializers import outputs
from memory.presenters import present_cell, present_state
from memory.safety import undo


@example(agent="deploy-bot", since="2030-01-31T09:00:00Z")
class UndoInput(Input):
    agent = Text(required=False)
    key = Text(required=False, help_text="Its first characters, instead of `agent`.")
    since = Instant(required=False)
    until = Instant(required=False)
    tickets = Strings(child=Text(), required=False, max_length=5000, help_text="From a preview. Without, it previews.")
    reason = Text(default="", allow_blank=True, max_length=MAX_REASON)


class UndoItem(s.Serializer):
    ticket = s.CharField()
    action = s.ChoiceField(["delete", "revert", "restore", "reject"])
    cell = outputs.Cell(required=False)
    about = s.CharField(required=False, help_text="For a belief, evidence or a request, instead of `cell`.")
    proposed = s.DictField(required=False)
    touched_by = s.CharField(required=False, allow_null=True, help_text="Who has changed or approved it since.")


class Undone(s.Serializer):
    """A preview has `items` and `more`, and a result the rest."""

    items = UndoItem(many=True, required=False)
    more = s.BooleanField(required=False)
    undone = s.IntegerField(required=False)
    held = s.IntegerField(required=False)
    problems = outputs.texts(required=False)


class Undo(KeyView):
    @extend_schema(operation_id="undo", request=UndoInput, responses=replies(Undone))
    def post(self, request: Request) -> Response:
        """Preview, or take back, what one agent or key wrote in a time range. For reviewers."""
        data = self.read(UndoInput)
        self.actor.require_reviewer("undo an agent's writes")
        tickets, reason = data.pop("tickets", None), data.pop("reason")
        target = undo.Target.of(**data)
        if tickets is not None:
            return self.reply(**vars(undo.undo(actor=self.actor, target=target, tickets=set(tickets), reason=reason)))
        plan = undo.preview(self.actor, target)
        items = [
            {
                "ticket": item.ticket,
                "action": item.action,
                "cell": present_cell(item.cell),
                "proposed": present_state(item.state),
                "touched_by": item.touched_by and item.touched_by.name,
            }
            for item in plan.items
        ]
        items += [
            {
                "ticket": other.ticket,
                "action": "delete",
                "about": f"{other.kind}: {other.text}",
                "touched_by": other.touched_by and other.touched_by.name,
            }
            for other in plan.others
        ]
        items += [{"ticket": listing.ticket, "action": "reject", "about": listing.text} for listing in plan.requests]
        return self.reply(items=items, more=plan.more)
