from django.apps import AppConfig
from django.db.backends.signals import connection_created


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        from django_q.signals import post_spawn

        from governance import jobs
        from governance.locks import free_locks_of_vanished_nodes
        from governance.schedules import yield_to_requests

        jobs.register()
        post_spawn.connect(yield_to_requests)
        connection_created.connect(free_locks_of_vanished_nodes)
