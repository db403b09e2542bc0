from django.apps import AppConfig


class BeliefsConfig(AppConfig):
    name = "beliefs"

    def ready(self) -> None:
        from beliefs import context, jobs, queueing, reads, undoing
        from beliefs.reviewing import DisputeReview, HoldReview
        from governance.enrolment import GRANTS
        from governance.reviews import register
        from memory.context.extras import SOURCES
        from memory.safety.undoing import OTHERS

        register(DisputeReview(queueing.CONTESTED, "Contested belief"))
        register(DisputeReview(queueing.RIVALS, "Rival beliefs"))
        register(HoldReview(queueing.QUARANTINED, "Quarantined belief"))
        register(HoldReview(queueing.SHARED, "Shared belief"))
        SOURCES["beliefs"] = context.relevant
        OTHERS.append(undoing.written_by)
        GRANTS.append(reads.has_grants)
        jobs.register()
