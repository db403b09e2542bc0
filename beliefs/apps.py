from django.apps import AppConfig


class BeliefsConfig(AppConfig):
    name = "beliefs"

    def ready(self) -> None:
        from beliefs import context, effects, erasing, jobs, queueing, reads, snapshots, transfer, undoing
        from beliefs.reviewing import DisputeReview, HoldReview
        from governance.constitution import EFFECTS
        from governance.enrolment import GRANTS
        from governance.reviews import register
        from memory.context.extras import SOURCES
        from memory.safety.erasure import COPIERS
        from memory.safety.undoing import OTHERS
        from memory.snapshots.kinds import KINDS as IN_SNAPSHOTS
        from memory.transfer.format import KINDS as IN_EXPORTS

        register(DisputeReview(queueing.CONTESTED, "Contested belief"))
        register(DisputeReview(queueing.RIVALS, "Rival beliefs"))
        register(HoldReview(queueing.QUARANTINED, "Quarantined belief"))
        register(HoldReview(queueing.SHARED, "Shared belief"))
        SOURCES["beliefs"] = context.relevant
        OTHERS.append(undoing.written_by)
        GRANTS.append(reads.has_grants)
        EFFECTS.append(effects.effects)
        COPIERS.append(erasing.EVIDENCE)
        IN_SNAPSHOTS["belief"] = snapshots.BELIEFS
        IN_EXPORTS["belief"] = transfer.Beliefs()
        jobs.register()
