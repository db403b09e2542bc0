"""The worker's jobs for code."""

from governance.schedules import every

SCAN = "Scan repositories"
OBSERVE = "Observe changed files"
FOLLOW = "Follow what rules name"
PRUNE = "Drop unused checkouts"


def register() -> None:
    every(1, SCAN, "codeindex.scanner.scan_next")
    every(1, OBSERVE, "codeindex.observer.observe_next", "files observed")
    every(5, FOLLOW, "codeindex.references.follow", "reviews opened")
    every(24 * 60, PRUNE, "codeindex.checkouts.prune", "rows dropped")
