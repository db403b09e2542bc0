from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.base import KeyView
from governance.api.fields import SessionInput
from governance.api.schema import AGENT_ID, page_of, replies
from memory.cells import hierarchy
from memory.context import receipts


class Node(s.Serializer):
    id = s.UUIDField()
    level = s.ChoiceField(list(hierarchy.LEVELS))
    name = s.CharField()
    tag = s.CharField()
    content = s.CharField()
    children = s.ListField(child=s.DictField(), help_text="Of this same shape.")


class Hierarchy(KeyView):
    @extend_schema(operation_id="hierarchy", parameters=[AGENT_ID], responses=replies(page_of(Node)))
    def get(self, request: Request) -> Response:
        """List the products, with their projects and initiatives; then any whose parent is hidden or has gone."""
        self.read_query(SessionInput)
        given = []

        def present(node: hierarchy.Node) -> dict[str, Any]:
            given.append(cell := node.cell)
            named = {"id": cell.id, "level": cell.collection_id, "name": node.name, "tag": node.tag}
            return named | {"content": cell.content, "children": list(map(present, node.children))}

        results = list(map(present, hierarchy.tree(self.viewpoint)))
        receipts.record(self.actor, "list", given)
        return self.reply(results=results, next=None)
