"""The time from a first `serve` to its sign-in page, and to its models being ready, with nothing compiled yet."""

import tempfile
import time
from pathlib import Path

import httpx

from bench.harness import table
from bench.server import Server, wait_for


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="openmemo-bench-") as folder:
        Path(folder).chmod(0o755)  # Under root, PostgreSQL runs as another user.
        start = time.monotonic()
        with Server(Path(folder, "home"), OPENMEMO_CACHE=f"{folder}/cache").start(with_models=False) as server:
            httpx.get(f"{server.url}/login", trust_env=False, follow_redirects=True).raise_for_status()
            signing_in = time.monotonic() - start
            wait_for(lambda: "models are ready" in server.output, 1800)
            table(["Sign-in page", "Models ready"], [[f"{signing_in:.0f} s", f"{time.monotonic() - start:.0f} s"]])


if __name__ == "__main__":
    main()
