import hashlib
import json
import secrets
from datetime import UTC, datetime
from typing import Any

from django.db import models

from governance.models.base import Attributed, Record
from governance.text import canonical_json

UNHASHED = ("hash", "scope")  # The scope is an index's spelling of the tags, and may be recomputed.


def new_salt() -> str:
    return secrets.token_hex(16)


def digest_of(value: Any) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


class Payload(Record):
    """All the free text of a version or a review, kept apart so that it can be erased without the record."""

    content = models.TextField(blank=True)
    metadata_json = models.TextField(default="{}")  # Not jsonb, which respells numbers and so the digest.
    reason = models.TextField(blank=True)
    salt = models.CharField(max_length=32, default=new_salt, editable=False)

    def __str__(self) -> str:
        return f"Payload {self.id}"

    @property
    def metadata(self) -> dict[str, Any]:
        return json.loads(self.metadata_json)

    def digest(self) -> str:
        return digest_of([self.salt, self.content, self.metadata_json, self.reason])


class Version(Attributed):
    """One link of an entry's hash chain. Subclasses add the entry's state."""

    number = models.PositiveIntegerField()
    change = models.CharField(max_length=20)
    payload = models.ForeignKey(Payload, models.PROTECT, related_name="+", db_index=False)
    payload_digest = models.CharField(max_length=64)
    review = models.ForeignKey("governance.Review", models.PROTECT, null=True, related_name="+", db_index=False)
    previous_hash = models.CharField(max_length=64, blank=True)
    hash = models.CharField(max_length=64)

    class Meta:
        abstract = True

    def compute_hash(self) -> str:
        """Covers every column, by name. Null ones are left out, so that adding a nullable column breaks no chain."""
        columns = {field.attname: getattr(self, field.attname) for field in self._meta.fields}
        return digest_of(
            {
                name: value.astimezone(UTC) if isinstance(value, datetime) else value
                for name, value in columns.items()
                if value is not None and name not in UNHASHED
            }
        )

    @property
    def is_sealed(self) -> bool:
        return self.payload_digest == self.payload.digest() and self.hash == self.compute_hash()

    def seal(self, previous_hash: str) -> None:
        self.previous_hash = previous_hash
        self.payload_digest = self.payload.digest()
        self.hash = self.compute_hash()
