"""Changes to collections and scenes. Their names are part of cells' history, so those never change."""

from collections.abc import Iterable

from django.db import transaction

from governance import audit
from governance.actors import Actor
from governance.text import clean_name
from memory.models import Collection, Scene


def save_collection(*, actor: Actor, name: str, description: str, expects: Iterable[str] = ()) -> None:
    with audit.refusals(actor, "collection.save"), transaction.atomic():
        actor.require_admin("change collections")
        names = [clean_name("expects", key) for key in expects]
        Collection.objects.update_or_create(name=name, defaults={"description": description, "expects": names})
        audit.record(actor, "collection.save", name=name)


def describe_scene(*, actor: Actor, scene: Scene, description: str) -> None:
    with audit.refusals(actor, "scene.describe", scene.id), transaction.atomic():
        actor.require_reviewer("describe a scene")
        Scene.objects.filter(pk=scene.pk).update(description=description)
        audit.record(actor, "scene.describe", scene.id)
