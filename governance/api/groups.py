from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance import groups
from governance.api.base import KeyView
from governance.api.fields import Input, Strings, Text
from governance.api.schema import example, page_of, replies
from governance.errors import Forbidden


@example(name="release-crew", members=["deploy-bot", "coding-agent"])
class Group(Input):
    name = Text()
    members = Strings(child=Text(), max_length=1000, help_text="All of them. Any others leave the group.")


class GroupMembers(s.Serializer):
    name = s.CharField()
    members = s.ListField(child=s.CharField())


class Groups(KeyView):
    @extend_schema(operation_id="list_groups", responses=replies(page_of(GroupMembers)))
    def get(self, request: Request) -> Response:
        """List the groups of agents. For people."""
        self.read_query()
        if not self.actor.reads_all:
            raise Forbidden("Only viewers, reviewers and admins can list groups. `/whoami` names your own.")
        found = [
            {"name": name, "members": list(map(str, agents))} for name, agents in groups.members_by_group().items()
        ]
        return self.reply(results=found, next=None)

    @extend_schema(operation_id="save_group", request=Group, responses=replies(GroupMembers))
    def post(self, request: Request) -> Response:
        """Create a group, or set its members. For admins."""
        data = self.read(Group)
        began = timezone.now()
        group = groups.set_members(actor=self.actor, **data).group
        self.warnings += [
            f"The agent {agent} is new. Check its spelling."
            for agent in group.members.filter(keys=None, created_at__gte=began)
        ]
        return self.reply(name=group.handle, members=list(map(str, group.members)))
