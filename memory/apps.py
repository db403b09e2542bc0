from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        from governance import extensions
        from governance.reviews import register
        from memory import jobs
        from memory.cells import contradictions, pending
        from memory.contradictions.reviews import ContradictionReview
        from memory.guards import exceptions
        from memory.lifecycle import constitution_preview, forgetting, renewal
        from memory.reviews.flags import FlagReview
        from memory.reviews.kinds import CellReview
        from memory.reviews.overrides import OverrideReview
        from memory.rules.owners import OwnedRules
        from memory.safety.altered import AlteredReview
        from memory.safety.quarantine import QuarantineReview
        from memory.snapshots.cells import CELLS
        from memory.storage import integrity, rulebook
        from memory.storage.encryption_keys import key_of_subject
        from memory.storage.reads import has_grants
        from memory.transfer.agents import Agents
        from memory.transfer.cells import Cells
        from memory.transfer.requests import Requests
        from memory.transfer.settings import Collections, Constitution, Groups, Projects, Vocabulary

        register(exceptions.ExceptionReview(exceptions.KIND, "One-time exception"))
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
        register(OverrideReview(pending.OVERRIDE_IN_DOUBT, "Exception to a changed rule"))
        extensions.OWNED_ENTRIES.register("rules", OwnedRules())
        extensions.GRANT_CHECKS.register("cells", has_grants)
        extensions.ENCRYPTION_KEYS.register("cells", key_of_subject)
        extensions.AMENDMENT_PREVIEWS.register("cells", constitution_preview.effects)
        extensions.AFTER_AMENDMENT.register("stages", forgetting.queue_restaging)
        extensions.AFTER_GROUP_CHANGE.register("rule book", rulebook.advance)
        extensions.SNAPSHOT_KINDS.register("cell", CELLS)
        extensions.EXPORT_KINDS.register("collection", Collections())
        extensions.EXPORT_KINDS.register("vocabulary", Vocabulary())
        extensions.EXPORT_KINDS.register("constitution", Constitution())
        extensions.EXPORT_KINDS.register("agent", Agents())
        extensions.EXPORT_KINDS.register("group", Groups())
        extensions.EXPORT_KINDS.register("project", Projects())
        extensions.EXPORT_KINDS.register("cell", Cells())
        extensions.EXPORT_KINDS.register("request", Requests())
        jobs.register()
