from django.apps import AppConfig


class BeliefsConfig(AppConfig):
    name = "beliefs"

    def ready(self) -> None:
        from beliefs import (
            constitution_preview,
            context,
            end_users,
            erasure,
            jobs,
            pending,
            reads,
            snapshots,
            transfer,
            undo,
        )
        from beliefs.reviews import DisputeReview, HoldReview
        from governance import extensions
        from governance.reviews import register

        register(DisputeReview(pending.CONTESTED, "Contested belief"))
        register(DisputeReview(pending.RIVALS, "Rival beliefs"))
        register(HoldReview(pending.QUARANTINED, "Quarantined belief"))
        register(HoldReview(pending.SHARED, "Shared belief"))
        extensions.CONTEXT_SOURCES.register("beliefs", context.relevant)
        extensions.UNDO_SOURCES.register("beliefs", undo.written_by)
        extensions.GRANT_CHECKS.register("beliefs", reads.has_grants)
        extensions.AMENDMENT_PREVIEWS.register("beliefs", constitution_preview.effects)
        extensions.ERASURE_HOOKS.register("evidence", erasure.EVIDENCE)
        extensions.END_USER_DATA.register("beliefs", end_users.BELIEFS)
        extensions.SNAPSHOT_KINDS.register("belief", snapshots.BELIEFS)
        extensions.EXPORT_KINDS.register("belief", transfer.Beliefs())
        jobs.register()
