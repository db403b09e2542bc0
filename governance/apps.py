from django.apps import AppConfig
from django.db.backends.signals import connection_created


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        from django_q.signals import post_spawn

        from governance import jobs
        from governance.locks import set_tcp_timeouts
        from governance.schedules import lower_worker_priority

        jobs.register()
        post_spawn.connect(lower_worker_priority)
        connection_created.connect(set_tcp_timeouts)
