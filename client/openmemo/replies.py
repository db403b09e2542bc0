"""What the SDK returns. They are plain dictionaries, which may have more keys than are typed here."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, TypedDict

Tags = Mapping[str, str | Iterable[str]] | Iterable[str]


class Fields(TypedDict, total=False):
    """What a write may set."""

    collection: str
    cell_type: str
    scene: str | None
    tags: Tags
    paths: list[str]
    anchors: list[str | dict[str, str]]
    guards: list[dict[str, str]]
    overrides: list[str]
    owners: list[str]
    visibility: str
    mandatory: bool
    protected: bool
    priority: str
    confidence: float
    importance: float
    metadata: dict[str, Any]
    user_id: str
    observed_at: datetime | str
    expires_at: datetime | str | None
    reason: str
    idempotency_key: str


class Cell(TypedDict, total=False):
    id: str
    version: int
    content: str
    collection: str
    cell_type: str
    scene: str | None
    tags: dict[str, list[str]]
    paths: list[str]
    section: list[str]
    layout: dict[str, Any] | None
    visibility: str
    status: str
    mandatory: bool
    protected: bool
    priority: str
    confidence: float
    metadata: dict[str, Any]
    owner: str
    user_id: str | None
    observed_at: str
    ended_at: str | None
    created_at: str
    updated_at: str
    stage: str
    success_rate: float | None
    anchors: list[dict[str, str]]
    guards: list[dict[str, str]]
    overrides: list[str]
    owners: list[str]
    stale: bool | None
    stale_note: str
    scope_note: str
    staleness: list[dict[str, Any]]


class Hit(Cell, total=False):
    cell_id: str
    score: float
    why: list[str]
    layer: str
    project: str | None
    producer: str
    citation: dict[str, Any] | None
    conflicts: list[str]


class Version(Cell, total=False):
    change: str
    actor: str
    reason: str


class Outcome(Cell, total=False):
    outcome: str
    message: str
    warnings: list[str]
    review_id: str
    review_url: str


class Handoff(Cell, total=False):
    origin: str
    destination: str | None
    run: str | None
    progress: list[str]
    decisions: list[str]
    references: list[str]
    next_steps: list[str]


class Context(TypedDict, total=False):
    rules: list[Cell]
    memories: list[Hit]
    beliefs: list[dict[str, Any]]
    summaries: list[dict[str, Any]]
    block: str
    entries: list[dict[str, Any]]
    rules_hash: str
    tokens: int
    over_budget: bool
    tags: dict[str, list[str]]
    detected: dict[str, list[str]]
    degraded: bool
    revision: str
    receipt_id: str | None
    stale: bool  # The rules are from this machine's copy, for the reason in `warning`.
    warning: str
    status: str  # Of a guardrail check.


class Assembled(Context, total=False):
    core: list[Hit]
    recent: list[Hit]
    recall: list[Hit]
    wiki: list[Hit]


class Across(TypedDict):
    results: list[Hit]
    denied_projects: list[str]


class CellId(str):
    """An id that also tells what came of the write."""

    reply: Outcome

    @classmethod
    def of(cls, reply: Outcome) -> "CellId":
        cell_id = cls(reply["id"] or "")
        cell_id.reply = reply
        return cell_id

    @property
    def outcome(self) -> str:
        return self.reply["outcome"]

    @property
    def review_url(self) -> str | None:
        return self.reply.get("review_url")
