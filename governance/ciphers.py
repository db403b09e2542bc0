"""AES-256-GCM, and the file that holds its keys. The database knows a key only by its id."""

import base64
import hmac
import json
import os
import secrets
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

from governance.errors import Unavailable

KEY_BYTES, NONCE_BYTES = 32, 12


class Undecryptable(Unavailable):
    code = "encryption_key"


@dataclass(frozen=True)
class Cipher:
    secret: bytes = field(repr=False)

    def derived(self, purpose: str) -> bytes:
        return hmac.digest(self.secret, purpose.encode(), "sha256")

    @cached_property
    def id(self) -> str:
        return self.derived("id").hex()[:12]

    @cached_property
    def aes(self) -> AESGCM:
        return AESGCM(self.derived("encryption"))

    def encrypt(self, value: Any, row: UUID) -> str:
        """Encrypt a JSON value, bound to its row so that it cannot be moved to another."""
        nonce = secrets.token_bytes(NONCE_BYTES)
        return base64.b64encode(nonce + self.aes.encrypt(nonce, json.dumps(value).encode(), row.bytes)).decode()

    def decrypt(self, ciphertext: str, row: UUID) -> Any:
        """Return the value, or None if it has been altered."""
        try:
            raw = base64.b64decode(ciphertext)
            return json.loads(self.aes.decrypt(raw[:NONCE_BYTES], raw[NONCE_BYTES:], row.bytes))
        except (InvalidTag, ValueError):
            return None

    def blinded(self, value: Any) -> Any:
        """Of the same shape, with keyed hashes for its names and values, so that SQL can still tell what is equal."""
        if isinstance(value, dict):
            return {self.blinded(name): self.blinded(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.blinded, value))
        whole = isinstance(value, float) and value.is_integer()
        return self.derived(f"value {json.dumps(int(value) if whole else value)}").hex()[:32]

    def term_id(self, term: str) -> int:
        return int.from_bytes(self.derived(f"term {term}")[:8], signed=True)


def key_file() -> Path:
    return settings.ENCRYPTION_KEYS_FILE


def keyring() -> dict[str, Cipher]:
    """Return the file's keys by id, the newest last. A change to the file needs no restart."""
    try:
        status = key_file().stat()
        return _read_keys(key_file(), status.st_mtime_ns, status.st_size)
    except OSError:
        return {}


@lru_cache(maxsize=1)
def _read_keys(path: Path, *stamp: int) -> dict[str, Cipher]:
    keys = []
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        try:
            secret = base64.b64decode(line.partition("#")[0].strip(), validate=True)
        except ValueError:
            continue  # If it was needed, the error names the key that is missing.
        if len(secret) == KEY_BYTES:
            keys.append(Cipher(secret))
    return {key.id: key for key in keys}


def cipher(key_id: str) -> Cipher:
    if found := (known := keyring()).get(key_id):
        return found
    has = f"has only {', '.join(known)}" if known else "is missing, unreadable or empty"
    raise Undecryptable(f"This needs the encryption key {key_id}, but the server's key file {has}.")


def new_key() -> Cipher:
    """Add a key to the file, and return it. It is on the disk before anything is encrypted with it."""
    key = Cipher(secrets.token_bytes(KEY_BYTES))
    try:
        with os.fdopen(os.open(key_file(), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as file:
            file.write(f"\n{base64.b64encode(key.secret).decode()}  # {key.id}\n")
            file.flush()
            os.fsync(file.fileno())
        os.fsync(folder := os.open(key_file().parent, os.O_RDONLY))
        os.close(folder)
    except OSError as error:
        raise Undecryptable(f"{key_file()} cannot be written: {error.strerror}.") from error
    return key
