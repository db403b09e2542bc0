"""Which server to call, and with which key."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from openmemo import files
from openmemo.errors import NotConfigured

DEFAULT_URL = "http://127.0.0.1:8080"
PERSONAL_PREFIX = "om_p"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
LOCAL, PERSONAL = "local.json", "personal.json"
HOW_TO_GET_ONE = (
    "Run `openmemo serve` on this machine, or the command on your server's Connect page, "
    "or set OPENMEMO_URL and OPENMEMO_API_KEY."
)


class Credentials(NamedTuple):
    url: str
    key: str
    agent: str = ""  # The one agent that the key acts as, if that is known.
    ca_file: str = ""

    @property
    def is_personal(self) -> bool:
        return self.key.startswith(PERSONAL_PREFIX)

    @property
    def fingerprint(self) -> str:
        return files.name_for(self.key)

    def __repr__(self) -> str:
        return f"Credentials({self.url}, {self.key[:11]}...)"

    def save(self, path: Path) -> None:
        files.write_json(path, self._asdict(), durable=True)


def load(path: Path) -> Credentials | None:
    saved = files.read_json(path)
    if not (isinstance(saved, dict) and saved.get("url") and saved.get("key")):
        return None
    return Credentials(*(str(saved.get(name, "")) for name in Credentials._fields))


def agent_file(name: str, url: str) -> Path:
    return files.client_folder() / "agents" / f"{files.name_for(name, url)}.json"


def enrolled() -> list[Credentials]:
    """Return the keys of the agents enrolled on this machine, the newest first."""
    paths = sorted((files.client_folder() / "agents").glob("*.json"), key=lambda path: -path.stat().st_mtime_ns)
    return list(filter(None, map(load, paths)))


def saved(*, personal: bool) -> list[Credentials]:
    folder = files.client_folder()
    return list(filter(None, [load(folder / PERSONAL) if personal else None, *enrolled(), load(folder / LOCAL)]))


def find(
    url: str | None = None, key: str | None = None, *, agent: str | None = None, personal: bool = False
) -> Credentials:
    """Return the first of: what is given, the named agent's saved key, the environment, that server's saved key.

    Raises NotConfigured if there is none. A saved key is only ever sent to the server that it was saved for.
    """
    known = saved(personal=personal and not agent)
    url = checked_url(url or os.environ.get("OPENMEMO_URL", "").strip())
    if not key and agent and (own := [entry for entry in known if entry.agent == agent and serves(entry, url)]):
        return own[0]
    key = (key or os.environ.get("OPENMEMO_API_KEY", "")).strip()
    ca_file = os.environ.get("OPENMEMO_CA_FILE", "")
    known = [entry for entry in known if serves(entry, url)]
    if key:
        if not re.fullmatch(r"[!-~]+", key):
            raise NotConfigured("The API key has a space, or a character that is not ASCII. Copy it again.")
        same = next((entry for entry in known if entry.key == key), known[0] if known else Credentials(DEFAULT_URL, ""))
        return Credentials(url or same.url, key, ca_file=ca_file or same.ca_file)
    # Only an any-agent key can act as an agent that was not enrolled here.
    if not (found := next((entry for entry in known if not (agent and entry.agent)), None)):
        whose = (f" for the agent {agent}" if agent else "") + (f" at {url}" if url else "")
        raise NotConfigured(f"There is no OpenMemo key{whose}. {HOW_TO_GET_ONE}")
    return found._replace(ca_file=ca_file or found.ca_file)


def checked_url(url: str) -> str:
    if url and not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/[\w./~-]*)?", url, re.ASCII):
        raise NotConfigured("The server's address must look like https://memo.example.com, with no key in it.")
    return url.rstrip("/").removesuffix("/api/v1")


def serves(credentials: Credentials, url: str | None) -> bool:
    def place(address: str) -> str:
        return address.lower().rstrip("/").replace("://localhost:", "://127.0.0.1:")

    return not url or place(credentials.url) == place(url)


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK


def require_agent_key(credentials: Credentials) -> None:
    if credentials.is_personal:
        raise NotConfigured(
            "This is a personal key, and an agent that used it could act as that person. "
            "Hooks and MCP need an agent's key: get one on the server's Connect page."
        )
