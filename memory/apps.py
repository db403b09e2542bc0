from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        from governance import constitution, groups, payloads
        from governance.enrolment import GRANTS
        from governance.reviews import register
        from memory import jobs
        from memory.cells import contradictions, pending
        from memory.contradictions.reviews import ContradictionReview
        from memory.lifecycle import constitution_preview, renewal, stages
        from memory.reviews.flags import FlagReview
        from memory.reviews.kinds import CellReview
        from memory.safety.altered import AlteredReview
        from memory.safety.quarantine import QuarantineReview
        from memory.snapshots import kinds as snapshots
        from memory.snapshots.cells import CELLS
        from memory.storage import book, integrity
        from memory.storage.keys import key_of_subject
        from memory.storage.reads import has_grants
        from memory.transfer import format as transfer
        from memory.transfer.cells import Cells
        from memory.transfer.settings import Collections, Constitution, Groups, Vocabulary

        register(CellReview(pending.HELD_RULE, "Held rule"))
        register(CellReview(pending.HELD_EDIT, "Held edit"))
        register(CellReview(pending.PROPOSAL, "Proposal"))
        register(CellReview(pending.CHANGE_REQUEST, "Change request"))
        register(CellReview(pending.SHARED_WRITE, "Shared write"))
        register(ContradictionReview(contradictions.BETWEEN_RULES, "Rule conflict"))
        register(ContradictionReview(contradictions.BETWEEN_MEMORIES, "Contradiction"))
        register(QuarantineReview(pending.QUARANTINE, "Quarantine"))
        register(FlagReview(pending.FLAG, "Flagged as wrong"))
        register(AlteredReview(integrity.ALTERED, "Altered entry"))
        register(renewal.DueReview(renewal.DUE, "Rule due"))
        pending.MOOT_WHEN[renewal.DUE] = renewal.is_moot
        GRANTS.append(has_grants)
        groups.FOLLOW_UPS.append(book.advance)
        payloads.KEYS.append(key_of_subject)
        constitution.EFFECTS.append(constitution_preview.effects)
        constitution.FOLLOW_UPS.append(stages.reconsider)
        snapshots.KINDS["cell"] = CELLS
        transfer.KINDS |= {"collection": Collections(), "vocabulary": Vocabulary(), "constitution": Constitution()}
        transfer.KINDS |= {"group": Groups(), "cell": Cells()}
        jobs.register()
