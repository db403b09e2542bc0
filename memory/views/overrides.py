"""Exceptions as pages list them."""

from collections.abc import Iterable
from typing import Any

from governance import approvals
from governance.actors import Actor
from memory.models import Cell
from memory.rules import owners
from memory.storage import reads
from openmemo.rules.overrides import describe_place


def rows_of(actor: Actor, exceptions: Iterable[Cell]) -> list[dict[str, Any]]:
    """For `exception_row.html`."""
    exceptions = list(exceptions)
    general = reads.visible_cells(actor).in_force().in_bulk({id for rule in exceptions for id in rule.state.overrides})
    approved = reads.all_versions().filter(cell__in=exceptions, change="approved", overrides__isnull=False)
    grants = {}
    for version in approved.select_related("review").order_by("number"):
        if version.cell_id not in grants or (version.review and version.review.action == "override"):
            grants[version.cell_id] = version
    return [
        {
            "rule": rule,
            "place": describe_place(rule),
            "general": [found for id, found in general.items() if str(id) in rule.state.overrides],
            "grant": (grant := grants.get(rule.id)),
            "agreed": approvals.approvers(grant.review) if grant and grant.review else [],
            "may_end": owners.may_change(actor, rule, deleting=True),
        }
        for rule in exceptions
    ]


def overrides_of(actor: Actor, cell: Cell) -> dict[str, Any]:
    """For a rule's page: its exceptions, and what it is an exception to."""
    exceptions = reads.visible_cells(actor).exceptions_to([cell.id]).with_related().order_by("sequence")
    is_granted = cell.overrides and cell.state.in_force
    return {
        "exceptions": rows_of(actor, exceptions) if cell.mandatory else [],
        "as_exception": rows_of(actor, [cell])[0] if is_granted else None,
    }
