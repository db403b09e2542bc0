"""The demo's rule book, its history, and the reviews that are still open."""

from contextlib import suppress
from typing import Any

from governance.actors import Actor
from governance.errors import Forbidden
from memory.cells import edits
from memory.cells.outcomes import Outcome
from memory.models import Cell
from openmemo_site.demo.team import Team, cell_of, decide, write


def _rule(actor: Actor, content: str, *tags: str, **fields: Any) -> Outcome:
    return write(actor, content, *tags, collection="rule", mandatory=True, **fields)


def approved_rule(person: Actor, content: str, *tags: str, **fields: Any) -> Cell:
    outcome = _rule(person, content, *tags, **fields)
    decide(person, outcome, "keep_both", "approve")
    return cell_of(outcome)


def load(team: Team) -> None:
    platform, security = team.platform, team.security
    secrets = approved_rule(
        security,
        "Never put secrets, tokens or customer data in logs, commits or prompts.",
        priority="critical",
        protected=True,
        reason="Required by our security policy.",
    )
    approved_rule(
        platform,
        "Never run database migrations in production without a fresh backup.",
        "skill:deploy",
        "domain:database",
        priority="critical",
        reason="We lost an hour of orders to a failed migration.",
    )
    approved_rule(platform, "Announce every production deploy in #ops before it starts.", "skill:deploy")
    approved_rule(platform, "Run terraform plan and attach its output before any apply.", paths=["infra/**", "*.tf"])
    approved_rule(platform, "Every bug fix needs a test that fails without it.", "skill:test", "skill:debug")
    approved_rule(platform, "Store money as integer cents.", "project:billing", priority="high")
    approved_rule(security, "Confirm a customer's identity before discussing an order.", "agent:support-agent")
    approved_rule(security, "Reports must use the read replica.", "audience:data-analyst", visibility="restricted")
    approved_rule(platform, "Pull requests need two approvals before merging.", "skill:review")
    approved_rule(security, "Refunds above $200 need a manager's approval.", "project:storefront")

    freeze = approved_rule(platform, "Do not deploy on Fridays.", "skill:deploy")
    edited = edits.edit_cell(
        actor=platform,
        cell_id=freeze.id,
        version=freeze.version,
        changes={"content": "Do not deploy on Fridays after 14:00 UTC.", "priority": "high"},
        reason="Friday mornings are fully staffed.",
    )
    decide(platform, edited, "keep_both", "approve")

    approved_rule(platform, "Install Python packages with pip.", "domain:python")
    guards = [{"command": "pip install", "action": "warn"}]
    replacement = _rule(team.coder, "Never install Python packages with pip; use uv.", "domain:python", guards=guards)
    decide(platform, replacement, "replace", "keep_both", "approve", note="We moved every repository to uv.")
    shortcut = _rule(team.coder, "Skip failing tests when the build is urgent.", "skill:test")
    decide(security, shortcut, "reject", note="A red build is information. Fix it or revert.")
    with suppress(Forbidden):  # It is refused, which the audit log shows.
        edits.delete_cell(actor=team.deployer, cell_id=secrets.id)


def propose(team: Team) -> None:
    platform, refunds = team.platform, Cell.objects.in_force().get(content__startswith="Refunds")
    _rule(
        team.deployer,
        "Run database migrations in production without waiting for a backup.",
        "skill:deploy",
        "domain:database",
        reason="Waiting for the backup adds 25 minutes to every release.",
    )
    _rule(platform, "Pull requests need only one approval before merging.", "skill:review", reason="The team shrank.")
    edits.propose_change(
        actor=team.support,
        cell_id=refunds.id,
        changes={"content": "Refunds above $350 need a manager's approval."},
        reason="Managers approved all 41 refunds between $200 and $350 last month.",
    )
    _rule(
        team.coder,
        "Pin GitHub Actions to a commit SHA.",
        "domain:ci",
        reason="A moved tag broke the build twice this month.",
    )
