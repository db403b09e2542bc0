"""What each agent runs in, as its receipts say, and how surely its rules reach it there."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from governance.models import Principal
from governance.sql import fetch

EVERY_TURN, IN_FILES, ON_DEMAND = "every turn", "in rule files", "on demand"
KNOWN = {
    "claude-code": ("Claude Code", EVERY_TURN),
    "codex": ("Codex", EVERY_TURN),
    "copilot": ("Copilot CLI", EVERY_TURN),
    "gemini": ("Gemini CLI", EVERY_TURN),
    "opencode": ("OpenCode", EVERY_TURN),
    "hermes": ("Hermes Agent", EVERY_TURN),
    "openclaw": ("OpenClaw", EVERY_TURN),
    "langchain": ("LangChain", EVERY_TURN),
    "autogen": ("AutoGen", EVERY_TURN),
    "crewai": ("CrewAI", EVERY_TURN),
    "json": ("Its own hook", EVERY_TURN),
    "cursor": ("Cursor", IN_FILES),
    "vscode": ("VS Code", IN_FILES),
    "mcp": ("MCP", ON_DEMAND),
    "": ("API, or an older client", ""),
}
RECEIPTS_READ = 200
LAST_BY_HOST = f"""
    SELECT agent, host, max(created_at) FROM unnest(%s::uuid[]) agent, LATERAL (
        SELECT host, created_at FROM memory_receipt WHERE actor_id = agent AND rules_id IS NOT NULL
        ORDER BY created_at DESC LIMIT {RECEIPTS_READ}
    ) recent GROUP BY agent, host ORDER BY max(created_at) DESC
"""


class Seen(NamedTuple):
    host: str
    how: str  # Empty if that is not known.
    at: datetime


class Reach(NamedTuple):
    agent: Principal
    seen: list[Seen]  # The latest first.


def title_of(host: str) -> str:
    return KNOWN.get(host, (host,))[0]


def reach_of(agents: Sequence[Principal]) -> list[Reach]:
    """Return each agent's recent hosts, the agents by name. MCP counts only where no hook runs beside it."""
    seen: dict[object, list[Seen]] = {agent.pk: [] for agent in agents}
    for agent_id, host, at in fetch(LAST_BY_HOST, [list(seen)]):
        title, how = KNOWN.get(host, (host, ""))
        seen[agent_id].append(Seen(title, how, at))
    return [
        Reach(agent, [row for row in seen[agent.pk] if row.how in (EVERY_TURN, IN_FILES)] or seen[agent.pk])
        for agent in sorted(agents, key=lambda agent: agent.handle)
    ]
