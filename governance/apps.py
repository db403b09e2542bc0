from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        from django_q.signals import post_spawn

        from governance import jobs
        from governance.schedules import yield_to_requests

        jobs.register()
        post_spawn.connect(yield_to_requests)
