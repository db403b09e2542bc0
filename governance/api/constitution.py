from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance import constitution
from governance.api.base import KeyView
from governance.api.fields import MAX_REASON, Flag, Input, JSONObject, Text, Whole
from governance.api.schema import AGENT_ID, example, replies


@example(changes={"retention": {"conversation_half_life": 3}}, preview=True)
class Amendment(Input):
    strict = True
    changes = JSONObject()
    reason = Text(default="", allow_blank=True, max_length=MAX_REASON)
    version = Whole(required=False, help_text="The one that you read. If it is no longer the latest, 409.")
    preview = Flag(default=False, help_text="Say what it would do, and save nothing.")
    query = Text(default="", allow_blank=True, max_length=1000, help_text="To try in the preview.")


class Policy(s.Serializer):
    """A preview has `changes` and `effects` instead."""

    version = s.IntegerField(required=False)
    policy = s.DictField(required=False)
    changes = s.DictField(required=False)
    effects = s.ListField(child=s.CharField(), required=False)


class Constitution(KeyView):
    @extend_schema(operation_id="get_constitution", parameters=[AGENT_ID], responses=replies(Policy))
    def get(self, request: Request) -> Response:
        """Read the policy in force."""
        self.read_query()
        now = constitution.current()
        return self.reply(version=now.number, policy=now.policy)

    @extend_schema(operation_id="amend_constitution", request=Amendment, responses=replies(Policy))
    def patch(self, request: Request) -> Response:
        """Change some keys, or preview that. For admins."""
        data = self.read(Amendment)
        query = data.pop("query")
        if data.pop("preview"):
            return self.reply(**constitution.preview(self.actor, data["changes"], query))
        now = constitution.amend(actor=self.actor, **data)
        return self.reply(version=now.number, policy=now.policy)
