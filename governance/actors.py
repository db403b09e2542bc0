"""Who is acting. Every service takes an Actor, and only a credential can produce one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from uuid import UUID

from governance.errors import Forbidden
from governance.models import EndUser, Key, Person, Principal, Role, Visibility


@dataclass(frozen=True)
class Actor:
    principal: Principal
    role: str | None = None
    key: Key | None = None
    session_id: str = ""
    branch: str = ""  # That it says it is working on.
    end_user: EndUser | None = None  # Whom it says it is serving. Unsaved if nothing is stored about them.

    @classmethod
    def of(cls, person: Person, key: Key | None = None) -> "Actor":
        return cls(person.principal, person.role, key)

    @classmethod
    def operator(cls) -> "Actor":
        return cls(system_principal("shell"), Role.ADMIN)

    @classmethod
    def maintenance(cls) -> "Actor":
        """It has no role, so it can do nothing that is reserved for people."""
        return cls(system_principal("maintenance"))

    @property
    def is_person(self) -> bool:
        return self.role is not None

    @property
    def default_visibility(self) -> str:
        """Its key's, if that has one. Otherwise people share what they write, and agents do not."""
        default = Visibility.SHARED if self.is_person else Visibility.PRIVATE
        return (self.key and self.key.default_visibility) or default.value

    @property
    def reads_all(self) -> bool:
        """Members read as agents do: only what is shared, or is theirs."""
        return self.role not in (None, Role.MEMBER)

    @cached_property
    def own_agents(self) -> list[Principal]:
        """Those that a member has enrolled, and so reads for. Nobody else needs to."""
        return list(Principal.objects.filter(responsible__principal=self.principal)) if self.role == Role.MEMBER else []

    @property
    def can_review(self) -> bool:
        return self.role in (Role.REVIEWER, Role.ADMIN)

    @property
    def is_sync(self) -> bool:
        """It carries what people merged in git, for one project."""
        return bool(self.key and self.key.kind == Key.Kind.SYNC)

    @property
    def projects(self) -> list[str]:
        """The projects that the key is limited to. Empty means all."""
        return self.key.projects if self.key else []

    @property
    def attribution(self) -> dict[str, Any]:
        session_id = self.session_id
        if self.end_user and not self.end_user_id:  # No erasure could find this row.
            session_id = self.end_user.without_id(session_id)
        return {"actor": self.principal, "key": self.key, "session_id": session_id}

    @property
    def end_user_id(self) -> UUID | None:
        """For a row to point to."""
        return self.end_user.pk if self.end_user and not self.end_user._state.adding else None

    @property
    def attribution_with_user(self) -> dict[str, Any]:
        return self.attribution | {"end_user_id": self.end_user_id}

    def tag(self, dimension: str) -> str:
        return f"{dimension}:{self.principal.handle}"

    def grants(self, dimension: str) -> list[str]:
        """The tags that name it, or one of its groups."""
        return [self.tag(dimension), *(f"{dimension}:{group}" for group in self.principal.groups)]

    def in_session(self, session_id: str, branch: str = "") -> "Actor":
        return replace(self, session_id=session_id, branch=branch or self.branch)

    def require_proposer(self) -> None:
        if self.role == Role.VIEWER:
            raise Forbidden("Viewers can read, but not write. An admin can change your role.")

    def require_writer(self) -> None:
        self.require_proposer()
        if self.role == Role.MEMBER:
            raise Forbidden("Members propose changes, and a reviewer makes them. Propose this instead.")

    def require_reviewer(self, doing: str) -> None:
        if not self.can_review:
            raise Forbidden(f"Only a person who is a reviewer or an admin can {doing}.")

    def require_admin(self, doing: str) -> None:
        if self.role != Role.ADMIN:
            raise Forbidden(f"Only an admin can {doing}.")


def system_principal(name: str) -> Principal:
    return Principal.objects.get_or_create(kind=Principal.Kind.SYSTEM, handle=name, defaults={"name": name})[0]
