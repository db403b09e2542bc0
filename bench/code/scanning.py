"""The worker's full scan of a copy of some files, against a rescan after one of them has changed."""

import shutil
import tempfile
from pathlib import Path

from bench.harness import Api, Timer, paused, serving, table

RESCANS = 9


def measure(root: Path, paths: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder, serving() as server, paused(server, "qcluster"):
        copies = [Path(folder, path.relative_to(root)) for path in paths]
        for path, copy in zip(paths, copies, strict=True):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        server.command("user", "create", "admin", "--role", "admin", "--password-stdin", stdin="a long password")
        api = Api(server, server.key("--user", "admin"))
        api.post("code/repositories", name="library", path=folder)

        def scan() -> None:
            while api.post("code/repositories/library/scan")["scanning"]:
                pass

        full, again = Timer(), Timer()
        full(scan)
        for copy in copies[:: len(copies) // RESCANS][:RESCANS]:
            copy.write_bytes(copy.read_bytes() + b"\ndef added(x): return x\n")
            again(scan)
    ratio = f"1/{full.median / again.median:.0f}"
    table(["Full scan", "Rescan, one file changed", "Ratio"], [[f"{full.median / 1000:.1f} s", again, ratio]])
