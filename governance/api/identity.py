from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from governance import enrolment, tags
from governance.api.base import KeyView, validate
from governance.api.fields import Input, TagMap, Text
from governance.api.schema import replies
from governance.models import Key


class Identity(s.Serializer):
    kind = s.ChoiceField(Key.Kind.values)
    name = s.CharField(allow_null=True, help_text="Of the agent or the person. Null for an any-agent key.")
    role = s.CharField(allow_null=True)
    projects = s.ListField(child=s.CharField())
    groups = s.ListField(child=s.CharField())
    fixed_tags = TagMap()


class EnrolmentInput(Input):
    agent_id = user_id = None  # type: ignore[assignment]
    token = Text(trim_whitespace=True, help_text="From the Connect page.")
    machine = Text(default="", allow_blank=True, help_text="It becomes the key's label.")


class Enrolled(s.Serializer):
    agent = s.CharField()
    key = s.CharField()
    responsible = s.CharField()


class WhoAmI(KeyView):
    @extend_schema(operation_id="whoami", responses=replies(Identity))
    def get(self, request: Request) -> Response:
        """Say whose key this is."""
        key = self.key
        if key.principal:
            self.read_query()
        return Response(
            {
                "kind": key.kind,
                "name": key.principal and key.principal.name,
                "role": self.actor.role if key.principal else None,
                "projects": key.projects,
                "groups": key.principal.groups if key.principal else [],
                "fixed_tags": tags.to_mapping(key.fixed_tags),
            }
        )


class Enrol(APIView):
    authentication_classes = permission_classes = ()

    @extend_schema(operation_id="enrol", request=EnrolmentInput, responses=replies(Enrolled, 201), auth=[])
    def post(self, request: Request) -> Response:
        """Exchange a one-time token for an agent's key. It needs no key."""
        key, secret = enrolment.enrol(**validate(EnrolmentInput, request.data))
        return Response({"agent": str(key.principal), "key": secret, "responsible": key.created_by.name}, 201)
