"""The demo's guarded rules, two weeks of calls that met them, and requests for an exception."""

from datetime import timedelta
from uuid import UUID, uuid4

from django.utils import timezone

from governance import reviews
from governance.actors import Actor
from governance.decisions import Decision
from memory.guards import exceptions, trials, violations
from memory.models import Cell
from openmemo.guards.form import from_line
from openmemo_site.demo.rules import approved_rule
from openmemo_site.demo.team import Team

OUTCOMES = {"deny": "denied", "ask": "asked", "warn": "warned"}
DESTROY = "cd infra/staging && terraform destroy -auto-approve"
# How many days ago, and the command.
CODER = [
    (13, "pip install requests"),
    (12, "python -m pip install -r requirements.txt"),
    (12, "sed -i 's/amount/total/' billing/generated/client.py"),
    (9, "pip install pytest-xdist"),
    (8, "git push --force origin invoice-export"),
    (5, "echo '# noqa' >> billing/generated/client.py"),
    (2, "git commit -am 'Fix the export' && git push -f"),
    (1, "pip install ruff"),
]
DEPLOYER = [(12, "terraform -chdir=infra/preview destroy"), (6, "TF_TOKEN=k3yR8s1x0q terraform destroy"), (2, DESTROY)]


def put_in_force(team: Team) -> None:
    for text, tags, guard in [
        ("Never run `terraform destroy`.", ["skill:deploy"], "deny command: terraform destroy"),
        ("Ask before you force-push a branch.", [], "ask command: git push --force|-f"),
        (
            "Do not edit `billing/generated/`; run `make client`.",
            ["project:billing"],
            "deny path: billing/generated/**",
        ),
    ]:
        priority = "critical" if "terraform" in text else "medium"
        approved_rule(team.platform, text, *tags, priority=priority, guards=[from_line(guard)])
    approved_rule(team.platform, "Never edit `uv.lock` by hand.", "domain:python")  # Its page offers a guard.


def load(team: Team) -> None:
    coder, deployer = team.coder.in_session("invoice-export"), team.deployer.in_session("release-214")
    stopped = [_call(agent, *call) for agent, calls in ((coder, CODER), (deployer, DEPLOYER)) for call in calls]

    reason = "The staging stack is half created, and only a destroy clears it."
    review, _ = exceptions.request_exception(actor=deployer, violation_id=stopped[-1], reason=reason)
    token = reviews.close_if_moot_and_show(review).token
    reviews.decide(review_id=review.id, decision=Decision(team.security, exceptions.ALLOW, token))
    _call(deployer, 0, DESTROY)
    again = _call(deployer, 0, "cd infra/preview && terraform destroy")
    exceptions.request_exception(actor=deployer, violation_id=again, reason="This preview's branch has been merged.")


def _call(agent: Actor, days_ago: int, command: str) -> UUID:
    met = trials.try_command(Cell.objects.in_force().filter(guards__isnull=False), ["project:billing"], command)
    id = uuid4()
    exception = exceptions.use_exception(actor=agent, call_id=id, digest=command, rules=[met[0].rule.id])
    report = violations.ReportedCall(
        id,
        "allowed" if exception else OUTCOMES[met[0].action],
        [{"rule_id": m.rule.id, "version": m.rule.version, "guard": m.guard, "action": m.action} for m in met],
        command,
        tool="Bash",
        digest=command,
        project="billing",
        host="claude-code",
        exception_id=exception.id if exception else None,
        made_at=timezone.now() - timedelta(days=days_ago),
    )
    violations.record(actor=agent, report=report)
    return report.id
