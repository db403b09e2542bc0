"""The worker's jobs for governance."""

from governance.notices.delivery import JOB as NOTIFY
from governance.schedules import every

DIGEST = "Write the email digest"
PRUNE = "Drop old runs"


def register() -> None:
    every(1, NOTIFY, "governance.notices.delivery.send_next", "notices tried", "governance.notices.delivery.waiting")
    every(60, DIGEST, "governance.email_digest.queue_digests", "digests written")
    every(24 * 60, PRUNE, "governance.schedules.drop_old_runs", "records dropped")
