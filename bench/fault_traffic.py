"""Guards, exceptions and end users, for `faults`. Each keeps its own account of what the server promised."""

import hashlib
import time
from uuid import uuid4

import psycopg

from bench.crowd import Client

GUARD = {"command": "terraform destroy", "action": "deny"}


class StoppedCalls:
    """A call is stopped and reported, a person allows it once, and the agent then tries it twice."""

    def __init__(self, reviewer: Client) -> None:
        self.reviewer = reviewer
        self.rule = reviewer.send("cells", content="Never destroy infrastructure.", mandatory=True, guards=[GUARD])
        self.reported: list[str] = []
        self.uses: list[int] = []

    def __call__(self, agent: Client) -> None:
        call_id, command = str(uuid4()), f"terraform destroy -target=stack{len(self.reported)}"
        call = {"agent_id": agent.agent, "session_id": "night", "digest": hashlib.sha256(command.encode()).hexdigest()}
        if not any(rule["guards"] for rule in agent.send("context", agent_id=agent.agent, budget=0)["rules"]):
            raise RuntimeError("A context came without its guard.")
        match = {"rule_id": self.rule["id"], "version": self.rule["version"], "guard": GUARD, "action": "deny"}
        agent.send("violations", **call, id=call_id, outcome="denied", detail=command, matches=[match])
        self.reported.append(call_id)
        asked = agent.send(f"violations/{call_id}/exception", agent_id=agent.agent, reason="It is a test stack.")
        token = self.reviewer.send(review := f"reviews/{asked['review_id']}", "GET")["token"]
        self.reviewer.send(f"{review}/decide", "POST", 409, action="allow", token=token)  # A retry finds it closed.
        tries = (agent.send("exceptions/use", **call, id=str(uuid4()), rules=[self.rule["id"]]) for _ in range(2))
        self.uses.append(sum(reply["status"] == "used" for reply in tries))
        time.sleep(0.5)

    def account(self, url: str) -> dict[str, int]:
        with psycopg.connect(url) as connection:
            stored = [call_id for [call_id] in connection.execute("SELECT call_id::text FROM memory_violation")]
        return {
            "exceptions": len(self.uses),
            "used twice": sum(count > 1 for count in self.uses),
            "reports lost or doubled": sum(stored.count(call_id) != 1 for call_id in self.reported),
        }


class Customers:
    """An end user's fact is written, is looked for as another's, and for every second one is then erased."""

    def __init__(self) -> None:
        self.kept: list[str] = []
        self.erased: list[str] = []
        self.leaks = 0

    def __call__(self, agent: Client) -> None:
        user, who = f"customer-{uuid4().hex[:8]}", {"agent_id": agent.agent}
        fact = f"Their loyalty card is {uuid4().hex[:8]}"
        agent.send("cells", **who, user_id=user, content=fact, cell_type="conversation", idempotency_key=uuid4().hex)
        others = agent.send("recall", **who, user_id=self.kept[-1] if self.kept else "nobody", query=fact)["results"]
        self.leaks += any(found["content"] == fact for found in others)
        if len(self.erased) < len(self.kept):
            agent.send(f"end-users/{user}", "DELETE", 404, **who)  # A retry finds them gone.
            self.erased.append(fact)
        else:
            self.kept.append(user)
        time.sleep(0.5)

    def account(self, url: str) -> dict[str, int]:
        with psycopg.connect(url) as connection:
            left = connection.execute("SELECT FROM governance_payload WHERE content = ANY(%s)", [self.erased])
            with_a_fact = connection.execute(
                "SELECT FROM memory_cell c JOIN governance_enduser u ON u.id = c.end_user_id WHERE u.user_id = ANY(%s)",
                [self.kept],
            )
        return {
            "end users": len(self.kept) + len(self.erased),
            "facts lost or doubled": abs(len(self.kept) - with_a_fact.rowcount),
            "seen by another": self.leaks,
            "left after erasure": left.rowcount,
        }
