from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        from governance.enrolment import GRANTS
        from governance.reviews import register
        from memory import jobs
        from memory.cells.reads import has_grants
        from memory.contradictions import records
        from memory.contradictions.reviewing import ContradictionReview
        from memory.reviews import opening
        from memory.reviews.flags import FlagReview
        from memory.reviews.kinds import CellReview
        from memory.safety import integrity
        from memory.safety.altered import AlteredReview
        from memory.safety.quarantine import QuarantineReview

        register(CellReview(opening.HELD_RULE, "Held rule"))
        register(CellReview(opening.HELD_EDIT, "Held edit"))
        register(CellReview(opening.PROPOSAL, "Proposal"))
        register(CellReview(opening.CHANGE_REQUEST, "Change request"))
        register(CellReview(opening.SHARED_WRITE, "Shared write"))
        register(ContradictionReview(records.BETWEEN_RULES, "Rule conflict"))
        register(ContradictionReview(records.BETWEEN_MEMORIES, "Contradiction"))
        register(QuarantineReview(opening.QUARANTINE, "Quarantine"))
        register(FlagReview(opening.FLAG, "Flagged as wrong"))
        register(AlteredReview(integrity.ALTERED, "Altered entry"))
        GRANTS.append(has_grants)
        jobs.register()
