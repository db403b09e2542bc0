"""Registering, scanning and syncing. No route takes a fact about code."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from codeindex import repositories, scanner, sync
from codeindex.api.serializers import inputs, outputs
from codeindex.models import Repository
from codeindex.presenters import present_repository
from codeindex.reads import troubled
from governance import audit, keys
from governance.api.base import KeyView
from governance.api.fields import Input
from governance.api.pagination import PageQuery, page
from governance.api.schema import AGENT_ID, page_of, replies

SECONDS = 5


class RepositoryView(KeyView):
    def present(self, repository: Repository) -> dict[str, Any]:
        return present_repository(repository, for_person=self.actor.reads_all)

    def read_settings(self, shape: type[Input]) -> dict[str, Any]:
        given = self.read(shape)
        with audit.refusals(self.actor, "repository.configure"):
            self.actor.require_admin("register or change a repository")
        # Here the branch is the one to track.
        given |= {"branch": self.actor.branch} if self.body.get("branch") is not None else {}
        return given | ({"keys": list(map(keys.find_key, given["keys"]))} if "keys" in given else {})


class Repositories(RepositoryView):
    @extend_schema(
        operation_id="list_repositories", parameters=[PageQuery], responses=replies(page_of(outputs.Repository))
    )
    def get(self, request: Request) -> Response:
        """List the repositories that the caller may read."""
        query = self.read_query(PageQuery)
        return page(request, query, repositories.readable(self.viewpoint), ("name",), self.present)

    @extend_schema(operation_id="register", request=inputs.NewRepository, responses=replies(outputs.Repository, 201))
    def post(self, request: Request) -> Response:
        """Register a repository. For admins."""
        settings = self.read_settings(inputs.NewRepository)
        return Response(self.present(repositories.register(actor=self.actor, **settings)), 201)


class RepositoryDetail(RepositoryView):
    @extend_schema(operation_id="get_repository", parameters=[AGENT_ID], responses=replies(outputs.Repository))
    def get(self, request: Request, name: str) -> Response:
        """Read a repository's settings and progress."""
        self.read_query()
        return Response(self.present(repositories.get_repository(self.viewpoint, name)))

    @extend_schema(operation_id="configure_repository", request=inputs.Settings, responses=replies(outputs.Repository))
    def patch(self, request: Request, name: str) -> Response:
        """Change the given settings. For admins."""
        settings = self.read_settings(inputs.Settings)
        repository = repositories.get_repository(self.actor, name)
        repositories.configure(actor=self.actor, repository=repository, **settings)
        return Response(self.present(repository))

    @extend_schema(operation_id="remove_repository", responses=replies(outputs.Repository))
    def delete(self, request: Request, name: str) -> Response:
        """Remove a repository, and answer with it as it was. Memories about its code stay. For admins."""
        self.read_query()
        described = self.present(repository := repositories.get_repository(self.actor, name))
        repositories.remove(actor=self.actor, repository=repository)
        return Response(described)


class Scan(RepositoryView):
    @extend_schema(operation_id="scan_repository", request=None, responses=replies(outputs.Repository))
    def post(self, request: Request, name: str) -> Response:
        """Scan its folder now, for a few seconds. The worker does the rest."""
        self.read(Input)
        repository = repositories.get_repository(self.actor, name)
        scanner.scan_now(actor=self.actor, repository=repository, seconds=SECONDS)
        return Response(self.present(repository))


class Sources(KeyView):
    @extend_schema(operation_id="send_sources", request=inputs.Sources, responses=replies(outputs.Received))
    def post(self, request: Request) -> Response:
        """Have texts parsed, for a sync that wants them. This alone changes no answer."""
        given = self.read(inputs.Sources)
        repository = repositories.get_repository(self.actor, given["repository"])
        sync.receive(actor=self.actor, repository=repository, sources=given["sources"])
        return self.reply(received=len(given["sources"]))


class Sync(KeyView):
    @extend_schema(operation_id="sync", request=inputs.Sync, responses=replies(outputs.Synced))
    def post(self, request: Request) -> Response:
        """Say which files a checkout has. Only the tracked branch updates history."""
        given = self.read(inputs.Sync)
        repository = repositories.get_repository(self.actor, given.pop("repository"))
        synced = sync.sync(actor=self.actor, repository=repository, **given)
        return self.reply(
            wanted=synced.wanted,
            changed=synced.changed,
            left=synced.left,
            tracked=synced.checkout.is_tracked,
            branch=synced.checkout.branch_name,
            problems={file.path: file.problem for file in troubled(synced.checkout)},
        )
