from typing import Any

from django.db.models import Count, Func

from governance import reviews, tags
from governance.actors import Actor
from memory.cells.contradictions import count_open
from memory.storage import reads


def count_readable(actor: Actor) -> dict[str, Any]:
    cells = reads.visible_cells(actor).live()
    stages = dict(cells.values_list("stage").annotate(Count("pk")))
    in_use = cells.annotate(tag=Func("tags", function="unnest")).values_list("tag", flat=True).distinct()
    return {
        "cells": sum(stages.values()),
        "rules": cells.in_force().count(),
        "scenes": len(reads.scene_names(actor)),
        "skills": len(tags.within(in_use, "skill")),
        "collections": dict(cells.values_list("collection").annotate(Count("pk")).order_by("collection_id")),
        "stages": stages,
        "unresolved_conflicts": count_open(actor),
        "open_reviews": reviews.visible_to(actor).filter(status="open").count(),
    }
