"""The client's own files: private to their user, and replaced whole or not at all."""

import hashlib
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any


def home_folder() -> Path:
    """Return OpenMemo's data folder, which is the server's too when it runs on this machine."""
    return Path(os.environ.get("OPENMEMO_HOME") or data_folder() / "openmemo").expanduser().absolute()


def data_folder() -> Path:
    # As platformdirs has it. Importing that would add a third to the time of every hook.
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or "~/AppData/Local")
    default = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return Path(os.environ.get("XDG_DATA_HOME") or default)


def client_folder() -> Path:
    return home_folder() / "client"


def name_for(*parts: str) -> str:
    """A file name for any text, which tells nothing of it."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def read_json(path: Path) -> Any:
    """Return a file's JSON value, or None if it is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def write_json(path: Path, value: Any, *, durable: bool = False) -> None:
    write(path, json.dumps(value).encode(), durable=durable)


def write(path: Path, data: bytes, *, durable: bool = False, mode: int = 0o600) -> None:
    make_folder(path.parent, durable=durable)
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        sync_folder(path.parent)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock that other processes wait for. Where none can be had, as on a read-only disk, go on without."""
    with ExitStack() as stack:
        with suppress(OSError):
            make_folder(path.parent)
            file = stack.enter_context(path.open("wb"))
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)
        yield


def replace(source: Path, target: Path) -> None:
    for _ in range(20 if sys.platform == "win32" else 0):  # Windows refuses while another process reads either.
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.01)
    source.replace(target)


def make_folder(folder: Path, *, durable: bool = False) -> None:
    if not folder.is_dir():
        make_folder(folder.parent, durable=durable)
        folder.mkdir(mode=0o700, exist_ok=True)
        if durable:
            sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """A new name is not on the disk until its folder is. Windows and some file systems cannot be asked."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
