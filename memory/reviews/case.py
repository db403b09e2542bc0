"""A review of a cell as it stands now: what is proposed, what stands in the way, and what can be done."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from uuid import UUID

from governance.decisions import Action
from governance.errors import Invalid
from governance.models import AuditEvent, Key, Review
from memory.cells import pending, succession
from memory.domain import scopes
from memory.domain.state import CellState, Status
from memory.judge.statements import statements
from memory.models import Cell
from memory.rules import holds, owners
from memory.rules.holds import Check, Finding
from memory.rules.trimming import Trimmed, trim_conflicts
from memory.storage.reads import cell_at_version
from openmemo.guards.form import Guard

REPLACE = Action("replace", "Replace the existing rule", "r", "primary")
REPLACE_SENTENCE = Action("replace_sentence", "Replace only that sentence", "p", "primary")
OVERRIDE = Action("override", "Make it an exception", "v", "primary", may_expire=True)
KEEP_BOTH = Action("keep_both", "Keep both", "b")
APPROVE = Action("approve", "Approve", "a", "primary")
REJECT = Action("reject", "Reject", "x", "danger", declines=True, status=Review.Status.REJECTED)


@dataclass(frozen=True)
class Case:
    review: Review
    cell: Cell
    proposed: CellState
    check: Check | None = None

    @classmethod
    def of(cls, review: Review, *, judged: bool = True) -> "Case":
        if not review.is_open:
            return cls.as_decided(review)
        cell = Cell.objects.with_related().get(pk=review.subject_id)
        case = cls(review, cell, pending.proposed_state(review, cell))
        return case.checked() if judged else case

    @classmethod
    def as_decided(cls, review: Review) -> "Case":
        cell = cell_at_version(review.subject_id, review.details.get("decided_on", review.details["version"]))
        beside = review.details.get("beside", [])
        findings = [Finding(cell_at_version(id, number), cause=cause) for id, number, cause in beside]
        proposed = replace(pending.proposed_state(review, cell), content=review.payload.content)
        return cls(review, cell, proposed, Check(review.id, findings))

    def checked(self) -> "Case":
        needed = holds.needs_check(self.cell.state, self.proposed)
        return replace(self, check=holds.check_rule(self.proposed, self.cell.id) if needed else None)

    def with_text(self, content: str) -> "Case":
        return replace(self, proposed=self.proposed.changed({"content": content})).checked()

    @property
    def is_change(self) -> bool:
        return pending.is_change(self.review)

    @property
    def blocking(self) -> list[Finding]:
        return self.check.blocking if self.check else []

    @property
    def nearest(self) -> list[Finding]:
        return self.check.nearest if self.check else []

    @property
    def rivals(self) -> list[Cell]:
        """What `replace` would supersede, or `override` would set aside."""
        return [finding.rule for finding in self.check.rivals if finding.rule not in self.carried] if self.check else []

    @cached_property
    def carried(self) -> list[Cell]:
        """The exceptions to the rules that this could replace. They become exceptions to it."""
        clashing = [finding.rule for finding in self.check.rivals] if self.check else []
        exceptions = Cell.objects.exceptions_to(rule.id for rule in clashing if scopes.covers(self.proposed, rule))
        return [
            rule
            for rule in exceptions.exclude(pk=self.cell.pk).with_related()
            if scopes.is_narrower(rule, self.proposed)
        ]

    @property
    def overridden(self) -> list[Cell]:
        """The rules that `override` would set aside. It replaces the other rivals, which must be exceptions too."""
        general = [rule for rule in self.rivals if scopes.is_narrower(self.proposed, rule)]
        others = (rule for rule in self.rivals if rule not in general)
        fits = all(rule.overrides and scopes.covers(self.proposed, rule) for rule in others)
        is_circular = bool(general) and not holds.exceptions_below(self.cell.id).isdisjoint(rule.id for rule in general)
        return general if fits and not is_circular else []

    @property
    def sets_aside_more(self) -> bool:
        return any(len(statements(rule.content)) > 1 for rule in self.overridden)

    @property
    def guards_lifted(self) -> list[Guard]:
        return [guard for rule in self.overridden for guard in rule.guards or ()]

    @cached_property
    def remainders(self) -> dict[Cell, Trimmed]:
        """What `replace_sentence` would leave of each rival that says more than what clashes.

        A guarded rule is not cut, since its guards might stay without the sentence that they enforce.
        """
        conflicts = [finding for finding in self.blocking if finding.cause == holds.CONFLICT and not self.uncovered]
        left = {
            clash.rule: trim_conflicts(clash.rule.state, self.proposed, clash.judgement)
            for clash in conflicts
            if not clash.rule.guards
        }
        return {rule: trimmed for rule, trimmed in left.items() if trimmed}

    @property
    def uncovered(self) -> list[Cell]:
        return [rule for rule in self.rivals if not scopes.covers(self.proposed, rule)]

    @property
    def loses_standing(self) -> list[str]:
        return [lost for lost in succession.standing_lost(self.proposed, self.rivals) if lost != "owned"]  # Inherited.

    @property
    def authors(self) -> set[UUID] | None:
        """The people who have written it, if a critical rule is at stake."""
        states = (self.proposed, self.cell.state, *(finding.rule.state for finding in self.blocking))
        if not any(state.is_critical_rule for state in states):
            return None
        writers: list[Any] = [self.review]
        if not self.is_change:
            edits = self.cell.versions.filter(change__in=["edited", "reverted"]).select_related("actor")
            writers += edits
        amenders = AuditEvent.objects.filter(subject_id=self.review.id, action="review.amend", refusal="")
        # Whoever merged what a sync brings may be the very one who approves it.
        people = (row.actor for row in writers if not (row.key and row.key.kind == Key.Kind.SYNC))
        return {writer.pk for writer in people if not writer.is_agent} | set(amenders.values_list("actor", flat=True))

    @property
    def owners(self) -> dict[str, Any]:
        """The fields of a `ReviewDisplay` that say who decides this."""
        own = owners.needed_for(self.proposed, self.cell.state)
        others = [group for found in owners.owners_of(self.rivals) for group in found]
        others += [group for rival in self.rivals for group in owners.granting(rival)]
        asker = self.review.actor  # Who has not agreed to another's wording.
        as_asked = (
            not (asker.is_agent or self.review.amended_by) and self.review.details["version"] == self.cell.version
        )
        return {
            "owners": own,
            "other_owners": others,
            "agreed": [group for group in own if as_asked and group.include(asker.name)],
        }

    @property
    def obstacle(self) -> str:
        """Why the change no longer fits the entry, if that has moved on since."""
        try:
            self.proposed.validate()
        except Invalid as error:
            return error.in_words
        return ""

    @property
    def actions(self) -> list[Action]:
        if not self.review.is_open:
            return []
        if self.obstacle:
            return [REJECT]
        if not self.blocking:
            return [replace(APPROVE, label=self.approval_label), REJECT]
        several = len(self.blocking) > 1
        keep = replace(KEEP_BOTH, label="Keep them all") if several else KEEP_BOTH
        if not self.rivals or self.uncovered:
            return [OVERRIDE, keep, REJECT] if self.overridden else [keep, REJECT]
        whole, sentence = REPLACE, REPLACE_SENTENCE
        if len(self.rivals) > 1:
            whole = replace(whole, label="Replace the existing rules")
            sentence = replace(sentence, label="Replace only those sentences")
        return [sentence, replace(whole, style=""), keep, REJECT] if self.remainders else [whole, keep, REJECT]

    @property
    def approval_label(self) -> str:
        if self.proposed.status == Status.DELETED:
            return "Approve and delete the entry"
        if self.check and self.check.deferred:
            return "Approve without waiting for the judge"
        if self.proposed.mandatory and not self.cell.state.in_force:
            return "Approve and put in force"
        return "Approve the change" if self.is_change else "Approve and share"
