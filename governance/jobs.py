"""The worker's jobs for governance."""

from governance.notices.sending import JOB as NOTIFY
from governance.schedules import every

DIGEST = "Write the email digest"
PRUNE = "Drop old runs"


def register() -> None:
    every(1, NOTIFY, "governance.notices.sending.send_next", "notices tried", "governance.notices.sending.waiting")
    every(60, DIGEST, "governance.notices.digest.queue_digests", "digests written")
    every(24 * 60, PRUNE, "governance.schedules.drop_old_runs", "records dropped")
