from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        from django_q.signals import post_spawn

        from governance.notices.sending import JOB
        from governance.schedules import every, yield_to_requests

        every(1, JOB, "governance.notices.sending.send_next", "notices tried", "governance.notices.sending.waiting")
        every(60, "Write the email digest", "governance.notices.digest.queue_digests", "digests written")
        post_spawn.connect(yield_to_requests)
