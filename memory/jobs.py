"""The worker's jobs for memory."""

from governance.schedules import every

EXPIRE = "Record expiries"
EMBED = "Embed waiting passages"
PACK = "Pack the index"
CHECK = "Check for contradictions"
DEFERRED = "Judge deferred rules"
AUDIT = "Audit the rule book"
VERIFY = "Verify the rules"
USE = "Count uses"
TEND = "Tend changed cells"
FORGET = "Forget what has faded"
SUMMARISE = "Rebuild summaries"
DUE = "Queue rules that are due"
REKEY = "Encrypt and rotate"
IMPORT = "Import instruction files"
TALLY = "Count for the overview"
RECEIPTS = "Drop old receipts"
PRUNE = "Prune the judge's cache"
VIOLATIONS = "Drop old violations"


def register() -> None:
    every(1, EXPIRE, "memory.cells.expiry.record_expiries", "cells expired")
    every(
        1,
        EMBED,
        "memory.storage.embedding_backlog.embed_backlog",
        "passages embedded",
        "memory.storage.embedding_backlog.waiting",
    )
    every(1, PACK, "memory.storage.segments.pack", "passages packed")
    every(1, CHECK, "memory.contradictions.checks.check_next", "cells checked", "memory.contradictions.checks.waiting")
    every(1, DEFERRED, "memory.reviews.deferred.judge_next", "rules judged", "memory.reviews.deferred.waiting")
    every(24 * 60, AUDIT, "memory.contradictions.checks.queue_audit", "rules queued")
    every(60, VERIFY, "memory.storage.integrity.verify_rules")
    every(1, USE, "memory.lifecycle.usage.count_uses", "receipts counted", "memory.lifecycle.usage.uncounted")
    every(1, TEND, "memory.lifecycle.postprocessing.tend", "cells tended", "memory.lifecycle.postprocessing.waiting")
    every(60, FORGET, "memory.lifecycle.forgetting.forget")
    every(1, SUMMARISE, "memory.lifecycle.pyramid.rebuild", "summaries rebuilt", "memory.lifecycle.pyramid.waiting")
    every(60, DUE, "memory.lifecycle.renewal.queue_due")
    every(10, REKEY, "memory.encryption.step", backlog="memory.encryption.waiting")
    every(1, IMPORT, "memory.instructions.imports.step", "entries handled", "memory.instructions.imports.waiting")
    every(5, TALLY, "memory.overview_counts.recount")
    every(24 * 60, RECEIPTS, "memory.context.receipts.drop_old", "receipts dropped")
    every(24 * 60, VIOLATIONS, "memory.guards.violations.drop_old", "violations dropped")
    every(10, PRUNE, "memory.judge.cache.prune", "results dropped")
