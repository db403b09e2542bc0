from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        from django_q.signals import post_spawn

        from governance.schedules import yield_to_requests

        post_spawn.connect(yield_to_requests)
