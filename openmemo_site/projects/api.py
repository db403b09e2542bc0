from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance import ownership
from governance.api.base import KeyView
from governance.api.fields import Input, Strings, Text
from governance.api.schema import AGENT_ID, example, page_of, replies
from openmemo_site.projects.listing import all_projects, get_project


class ProjectState(s.Serializer):
    name = s.CharField()
    owners = s.ListField(child=s.CharField(), help_text="People's names. With none, any reviewer changes its rules.")
    rules = s.IntegerField(help_text="Its own that are in force.")
    exceptions = s.IntegerField(help_text="Those of them that override another.")
    waiting = s.IntegerField(help_text="Open reviews that the caller may see.")


@example(owners=[])
class ProjectChanges(Input):
    owners = Strings(child=Text(), help_text="All of them. Each must be a reviewer or an admin.")


class Projects(KeyView):
    @extend_schema(operation_id="list_projects", parameters=[AGENT_ID], responses=replies(page_of(ProjectState)))
    def get(self, request: Request) -> Response:
        """List the values of the `project` tag, all on one page."""
        self.read_query()
        return self.reply(results=[project._asdict() for project in all_projects(self.viewpoint)], next=None)


class ProjectDetail(KeyView):
    @extend_schema(operation_id="get_project", parameters=[AGENT_ID], responses=replies(ProjectState))
    def get(self, request: Request, name: str) -> Response:
        """Read a project."""
        self.read_query()
        return self.reply(**get_project(self.viewpoint, name)._asdict())

    @extend_schema(operation_id="change_project", request=ProjectChanges, responses=replies(ProjectState))
    def patch(self, request: Request, name: str) -> Response:
        """Name a project's owners, even before it has any entry. For admins, and its present owners."""
        names = self.read(ProjectChanges)["owners"]
        ownership.set_owners(actor=self.actor, project=name, names=names)
        return self.reply(**get_project(self.actor, name)._asdict())
