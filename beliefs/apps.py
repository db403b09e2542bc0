from django.apps import AppConfig


class BeliefsConfig(AppConfig):
    name = "beliefs"

    def ready(self) -> None:
        from beliefs import constitution_preview, context, erasure, jobs, pending, reads, snapshots, transfer, undo
        from beliefs.reviews import DisputeReview, HoldReview
        from governance.constitution import EFFECTS
        from governance.enrolment import GRANTS
        from governance.reviews import register
        from memory.context.extras import SOURCES
        from memory.safety.erasure import COPIERS
        from memory.safety.undo import OTHERS
        from memory.snapshots.kinds import KINDS as IN_SNAPSHOTS
        from memory.transfer.format import KINDS as IN_EXPORTS

        register(DisputeReview(pending.CONTESTED, "Contested belief"))
        register(DisputeReview(pending.RIVALS, "Rival beliefs"))
        register(HoldReview(pending.QUARANTINED, "Quarantined belief"))
        register(HoldReview(pending.SHARED, "Shared belief"))
        SOURCES["beliefs"] = context.relevant
        OTHERS.append(undo.written_by)
        GRANTS.append(reads.has_grants)
        EFFECTS.append(constitution_preview.effects)
        COPIERS.append(erasure.EVIDENCE)
        IN_SNAPSHOTS["belief"] = snapshots.BELIEFS
        IN_EXPORTS["belief"] = transfer.Beliefs()
        jobs.register()
