from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.api.base import KeyView
from governance.api.schema import AGENT_ID, replies
from memory.api.readable_counts import count_readable
from memory.api.serializers import outputs
from memory.storage import reads


class Stats(KeyView):
    @extend_schema(operation_id="stats", parameters=[AGENT_ID], responses=replies(outputs.Stats))
    def get(self, request: Request) -> Response:
        """Count the active cells that the caller may read."""
        self.read_query()
        return Response(count_readable(self.viewpoint))


class Scenes(KeyView):
    @extend_schema(operation_id="scenes", parameters=[AGENT_ID], responses=replies(outputs.Scenes))
    def get(self, request: Request) -> Response:
        """Name the scenes in which the caller may read a cell."""
        self.read_query()
        return Response({"scenes": reads.scene_names(self.viewpoint)})
