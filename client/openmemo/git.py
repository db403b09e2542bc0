"""Asking git about a checkout."""

import os
import subprocess
import sys
from pathlib import Path


def program() -> Path | None:
    """Not a bare name, which Windows would look for in the repository first."""
    name = "git.exe" if sys.platform == "win32" else "git"
    places = (Path(folder, name) for folder in os.get_exec_path())
    return next((path for path in places if path.is_absolute() and os.access(path, os.X_OK)), None)


def run(folder: Path, *arguments: str, timeout: float = 60) -> bytes | None:
    """Return what it prints, or None if it fails, or there is no git."""
    if not (git := program()):
        return None
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = subprocess.run(
            [str(git), *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def text(folder: Path, *arguments: str, timeout: float = 60) -> str:
    return (run(folder, *arguments, timeout=timeout) or b"").decode(errors="replace").strip()


def paths(folder: Path, *arguments: str) -> list[str]:
    """For a command that is given `-z`."""
    return [name for name in map(os.fsdecode, (run(folder, *arguments) or b"").split(b"\0")) if name]


def commit_named(folder: Path, name: str) -> str:
    """Empty if there is none."""
    return text(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
