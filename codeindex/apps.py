from django.apps import AppConfig


class CodeIndexConfig(AppConfig):
    name = "codeindex"
    verbose_name = "Code"

    def ready(self) -> None:
        from codeindex import jobs, pending
        from codeindex.anchors import Anchoring
        from codeindex.reviews import StaleReview
        from governance.reviews import register
        from memory.cells.pending import MOOT_WHEN
        from memory.storage import anchors

        anchors.Registered.code = Anchoring()
        register(StaleReview(pending.STALE, "Stale memory"))
        MOOT_WHEN[pending.STALE] = pending.is_moot
        jobs.register()
