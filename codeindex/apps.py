from django.apps import AppConfig


class CodeIndexConfig(AppConfig):
    name = "codeindex"
    verbose_name = "Code"

    def ready(self) -> None:
        from codeindex import jobs, pending, references
        from codeindex.anchors import CodeAnchorResolver
        from codeindex.reference_reviews import DeadReferenceReview
        from codeindex.reviews import StaleReview
        from governance import extensions
        from governance.reviews import register

        extensions.ANCHOR_RESOLVERS.register("code", CodeAnchorResolver())
        register(StaleReview(pending.STALE, "Stale memory"))
        register(DeadReferenceReview(references.DEAD, "Dead reference"))
        jobs.register()
