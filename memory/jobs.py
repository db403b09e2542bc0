"""The worker's jobs for memory."""

from governance.schedules import every

EXPIRE = "Record expiries"
EMBED = "Embed waiting passages"
CHECK = "Check for contradictions"
AUDIT = "Audit the rule book"
VERIFY = "Verify the rules"


def register() -> None:
    every(1, EXPIRE, "memory.cells.expiry.record_expiries")
    every(1, EMBED, "memory.recall.backlog.embed_backlog")
    every(1, CHECK, "memory.contradictions.checking.check_next")
    every(24 * 60, AUDIT, "memory.contradictions.checking.queue_audit")
    every(60, VERIFY, "memory.safety.integrity.verify_rules")
