from django.apps import AppConfig


class CodeIndexConfig(AppConfig):
    name = "codeindex"
    verbose_name = "Code"

    def ready(self) -> None:
        from codeindex import jobs, queueing
        from codeindex.anchoring import Anchoring
        from codeindex.reviewing import StaleReview
        from governance.reviews import register
        from memory.cells.pending import MOOT_WHEN
        from memory.storage import anchors

        anchors.Registered.code = Anchoring()
        register(StaleReview(queueing.STALE, "Stale memory"))
        MOOT_WHEN[queueing.STALE] = queueing.is_moot
        jobs.register()
