"""The statements that `governance.sql` runs directly, against the same through the ORM. It runs in one process."""

import itertools
from collections.abc import Callable
from typing import Any

from bench.harness import Timer, table
from bench.training.setup import load_models

load_models()

from django.db import transaction  # noqa: E402

from bench.rule_loader import put_in_force  # noqa: E402
from governance import audit, keys  # noqa: E402
from governance.actors import Actor  # noqa: E402
from governance.models import AuditEvent, Key, Payload  # noqa: E402
from governance.sql import Select, insert  # noqa: E402
from memory.models import Cell, RuleBook  # noqa: E402
from memory.storage import rulebook  # noqa: E402
from openmemo_site.launcher.database import migrate, running_database  # noqa: E402

ROUNDS = 500
Ways = tuple[Callable[[], Any], Callable[[], Any]]


def statements(actor: Actor) -> dict[str, Ways]:
    """One of each form that is in use, directly and through the ORM."""
    digest = keys.create_key(actor=actor, agent_name="bot")[0].digest
    put_in_force(actor, [{"content": f"Rule {number}"} for number in range(20)])
    ids = list(Cell.objects.values_list("pk", flat=True))
    key_rows, cell_rows = Select(Key, "principal"), Select(Cell, "owner", "scene")

    def through_the_orm() -> None:
        Payload.objects.bulk_create([Payload(content="A note")])
        AuditEvent.objects.bulk_create([audit.event(actor, "cell.create", ids[0])])

    return {
        "One value: the rule book's revision": (
            rulebook.revision,
            lambda: RuleBook.objects.values_list("revision").get(),
        ),
        "One row with a join: a key": (
            lambda: key_rows.where("t.digest = %s", digest),
            lambda: Key.objects.select_related("principal").get(digest=digest),
        ),
        "Twenty cells by id": (
            lambda: cell_rows.where("t.id = ANY(%s)", ids),
            lambda: list(Cell.objects.with_related().filter(pk__in=ids)),
        ),
        "An insert into two tables": (
            lambda: insert([Payload(content="A note")], [audit.event(actor, "cell.create", ids[0])]),
            through_the_orm,
        ),
    }


def main() -> None:
    rows = []
    with running_database():
        migrate()
        for name, ways in statements(Actor.operator()).items():
            timers = Timer(), Timer()
            with transaction.atomic():
                for _, (timer, way) in itertools.product(range(ROUNDS), zip(timers, ways, strict=True)):
                    timer(way)
            direct, orm = (sorted(timer.seconds)[ROUNDS // 2] * 1000 for timer in timers)
            rows.append([name, f"{direct:.2f} ms", f"{orm:.2f} ms", f"{orm / direct:.1f}"])
    table(["", "Directly", "Through the ORM", "Ratio"], rows)


if __name__ == "__main__":
    main()
