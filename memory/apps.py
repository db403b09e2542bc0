from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        from governance import reviews, schedules
        from memory.reviews.kinds import KINDS

        for kind in KINDS:
            reviews.register(kind)
        schedules.every(1, "Record expiries", "memory.cells.expiry.record_expiries")
        schedules.every(1, "Embed waiting passages", "memory.recall.backlog.embed_backlog")
