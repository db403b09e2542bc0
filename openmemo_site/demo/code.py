"""A small repository, what the team knows about it, and a refactoring that leaves some of that behind."""

from codeindex import observations, references, repositories, sync
from codeindex.lookup import Where, locate_one
from codeindex.models import Repository
from codeindex.store import Reading
from governance.actors import Actor
from memory.cells.writes import Draft, write_cell
from openmemo.code.dual_track import SemanticObservation
from openmemo.code.facts import file_hash
from openmemo_site.demo.team import Team, write

PAYMENTS = """from billing.money import Money


def charge(customer_id: str, amount: int, retries: int = 3) -> str:
    \"""Charge a saved card, and return the payment's id.\"""
    return gateway.charge(customer_id, amount, retries)


def refund(payment_id: str) -> None:
    gateway.refund(payment_id)
"""
ROUNDING = """

def round_cents(amount: float) -> int:
    return round(amount * 100)
"""
BEFORE = {
    "billing/__init__.py": "",
    "billing/money.py": "class Money:\n    def add(self, other: 'Money') -> 'Money':\n        return self + other\n",
    "billing/payments.py": PAYMENTS + ROUNDING,
    "billing/checkout.py": "from billing.payments import charge\n\n\ndef check_out(cart):\n    return charge(*cart)\n",
    "web/cart.ts": "export interface Cart { items: Item[] }\nexport const total = (cart: Cart): number => sum(cart);\n",
    "web/App.tsx": "import { total } from './cart';\nexport default function App() { return <p>{total(cart)}</p>; }\n",
}
AFTER = BEFORE | {
    "billing/payments.py": PAYMENTS.replace("amount: int, retries: int = 3", "amount: Money, *, idempotency_key: str"),
    "billing/money.py": BEFORE["billing/money.py"] + ROUNDING,
    "billing/checkout.py": BEFORE["billing/checkout.py"].replace("check_out", "place_order"),
}


def load(team: Team) -> None:
    keys = [team.coder.key] if team.coder.key else []
    repository = repositories.register(actor=Actor.operator(), name="billing", branch="main", keys=keys)
    _sync(team, repository, BEFORE)
    advice = "Pass amounts to charge() as whole cents. It retries three times by itself."
    write(team.coder, advice, "project:billing", anchors=["charge"], visibility="shared")
    write(team.platform, "round_cents uses banker's rounding, as the ledger does.", anchors=["round_cents"])
    observation = SemanticObservation(
        "Returns a payment in full. Partial refunds go through the finance team.",
        ["The gateway refuses a refund after 180 days."],
        unresolved_ambiguity=["Whether the fee is returned too."],
    )
    fields = observations.fields_for(locate_one(team.coder, Where(symbol="refund")), observation)
    write_cell(actor=team.coder, draft=Draft(fields | {"visibility": "shared"}))
    rule = "Take every order through `check_out()` in `billing/checkout.py`."
    write(team.platform, rule, "project:billing", paths=["billing/**"], mandatory=True)
    references.follow()
    _sync(team, repository, AFTER)
    references.follow()


def _sync(team: Team, repository: Repository, sources: dict[str, str]) -> None:
    sync.receive(actor=team.coder, repository=repository, sources=sources)
    files = {path: Reading(file_hash(text)) for path, text in sources.items()}
    sync.sync(actor=team.coder, repository=repository, files=files)
