"""What a writer asks for, checked and screened before any lock is taken."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from uuid import UUID

from beliefs.models import BeliefType
from governance import access, tags
from governance.actors import Actor
from governance.errors import Invalid
from governance.models.history import digest_of
from governance.text import normalised
from memory.domain.passages import text_digest
from memory.screening import screen

MAX_CLAIM, MAX_CONTENT, MAX_SOURCE, MAX_EVIDENCE = 2000, 20_000, 1000, 100


@dataclass(frozen=True)
class EvidenceDraft:
    source_ref: str
    content: str = ""
    polarity: str = "supports"
    weight: float = 0.7
    reliability: float = 0.8
    scope: str = ""
    observed_at: datetime | None = None
    expires_at: datetime | None = None
    cell_id: UUID | None = None
    premise_id: UUID | None = None

    @property
    def source(self) -> UUID:
        return text_digest(normalised(self.source_ref).casefold())

    @property
    def flipped(self) -> "EvidenceDraft":
        return replace(self, polarity="attacks" if self.polarity == "supports" else "supports")

    def fingerprint(self, actor: Actor) -> str:
        return digest_of(
            [actor.principal.pk, asdict(self) | {"source_ref": self.source, "content": normalised(self.content)}]
        )

    def texts(self) -> list[str]:
        return [self.source_ref, self.content, self.scope]


@dataclass(frozen=True)
class ClaimDraft:
    claim: str
    evidence: Sequence[EvidenceDraft] = ()
    belief_type: str | None = None
    labels: Sequence[str] = ()
    tags: Sequence[str] = ()
    visibility: str | None = None
    source_agent: str = ""

    def texts(self) -> list[str]:
        return [self.claim, self.source_agent, *self.labels, *self.tags]

    @property
    def kind(self) -> str:
        return self.belief_type or BeliefType.INFERENCE.value

    def in_project(self, name: str) -> "ClaimDraft":
        if not name or tags.within(self.tags, "project"):
            return self
        return replace(self, tags=tags.parse([*self.tags, f"project:{name}"]))

    def visibility_for(self, actor: Actor) -> str:
        return self.visibility or actor.default_visibility

    def check(self, actor: Actor) -> None:
        if not any(character.isalnum() for character in self.claim):
            raise Invalid(claim="May not be blank.")
        access.require_projects(actor, self.tags)


@dataclass(frozen=True)
class Revision:
    belief_id: UUID
    evidence: Sequence[EvidenceDraft]


def is_suspect(actor: Actor, texts: Sequence[str]) -> bool:
    return any(screen(text) for text in {*texts, actor.session_id, actor.principal.name} if text)
