"""The home folder: the database, secrets and logs of one installation."""

import hashlib
import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

from openmemo_site.config import home_folder
from openmemo_site.errors import LaunchError

LONGEST_SOCKET_FOLDER = 85  # A socket's path may have about 100 bytes, its file name included.


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def open(cls) -> "Home":
        home = cls(home_folder())
        try:
            home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in ("logs", "run", "secrets"):
                (home.path / name).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise LaunchError(
                f"The home folder {home.path} cannot be used: {error.strerror}. "
                "Set OPENMEMO_HOME to a folder that this user may write."
            ) from error
        return home

    @property
    def postgres(self) -> Path:
        return self.path / "postgres"

    @property
    def backups(self) -> Path:
        return self.path / "backups"

    @property
    def sockets(self) -> Path:
        if len(bytes(self.postgres)) <= LONGEST_SOCKET_FOLDER and "," not in str(self.postgres):
            return self.postgres
        return Path("/tmp") / f"openmemo-{hashlib.sha256(bytes(self.path)).hexdigest()[:16]}"

    def log(self, name: str) -> Path:
        return self.path / "logs" / f"{name}.log"

    def lock(self, name: str) -> Path:
        return self.path / "run" / f"{name}.lock"

    def secret(self, name: str) -> str:
        path = self.path / "secrets" / name
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
                draft.write(secrets.token_urlsafe(48))
                draft.flush()
                os.fsync(draft.fileno())
                try:
                    os.link(draft.name, path)
                except FileExistsError:
                    return self.secret(name)  # Another process was first.
        return path.read_text().strip()
