from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance import end_users
from governance.api.base import KeyView
from governance.api.fields import MAX_REASON, Input, Text
from governance.api.pagination import PageQuery, page
from governance.api.schema import AGENT_ID, page_of, replies
from governance.models import EndUser
from memory.api.serializers import outputs
from memory.end_users import erasure, exports


class EndUserListed(s.Serializer):
    user_id = s.CharField()
    created_at = s.DateTimeField()


class EndUserExport(EndUserListed):
    exported_at = s.DateTimeField()
    cells = s.ListField(child=s.DictField(), help_text="In order of observation, each with its `versions`.")
    beliefs, reviews, receipts, violations = (s.ListField(child=s.DictField()) for _ in range(4))


class EndUserErasure(Input):
    reason = Text(default="", allow_blank=True, max_length=MAX_REASON, help_text="Kept in the audit log.")


class EndUserErased(s.Serializer):
    outcome = s.CharField()
    cells, beliefs, reviews = (s.IntegerField() for _ in range(3))
    elsewhere = outputs.texts(help_text="For an admin: the pages of other entries that hold the id.")


class EndUsers(KeyView):
    @extend_schema(operation_id="list_end_users", parameters=[PageQuery], responses=replies(page_of(EndUserListed)))
    def get(self, request: Request) -> Response:
        """List the end users, oldest first."""
        query = self.read_query(PageQuery)
        end_users.require_access(self.actor)

        def present(end_user: EndUser) -> dict[str, object]:
            return {"user_id": end_user.user_id, "created_at": end_user.created_at}

        return page(request, query, EndUser.objects.all(), ("created_at", "id"), present)


class EndUserDetail(KeyView):
    @extend_schema(operation_id="export_end_user", parameters=[AGENT_ID], responses=replies(EndUserExport))
    def get(self, request: Request, user_id: str) -> Response:
        """Export all that is stored about an end user, whichever agent wrote it."""
        self.read_query()
        return Response(exports.export(actor=self.actor, user_id=user_id))

    @extend_schema(operation_id="erase_end_user", parameters=[EndUserErasure], responses=replies(EndUserErased))
    def delete(self, request: Request, user_id: str) -> Response:
        """Erase an end user, with their id and all that is about them. It cannot be undone."""
        reason = self.read(EndUserErasure, {**request.query_params.dict(), **self.body})["reason"]
        erased = erasure.erase(actor=self.actor, user_id=user_id, reason=reason)
        return self.reply(outcome="erased", **erased.counts, elsewhere=erased.elsewhere)
