import hashlib
import json
import secrets
from datetime import UTC, datetime
from typing import Any

from django.db import models

from governance.models.base import Attributed
from governance.models.encryption import ConcealedJSONText, ConcealedText, Encryptable
from governance.text import canonical_json

UNHASHED = ("hash", "scope")  # The scope is an index's spelling of the tags, and may be recomputed.


def new_salt() -> str:
    return secrets.token_hex(16)


def digest_of(value: Any) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


class Payload(Encryptable):
    """All the free text of a version or a review, kept apart so that it can be erased without the record."""

    content = ConcealedText(blank=True)
    metadata_json = ConcealedJSONText(default="{}")  # Not jsonb, which respells numbers and so the digest.
    reason = ConcealedText(blank=True)
    salt = models.CharField(max_length=32, default=new_salt, editable=False)
    erasure = models.ForeignKey("Erasure", models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        indexes = [models.Index(fields=["cipher_key"], condition=~models.Q(cipher_key=""), name="payload_by_key")]

    def __str__(self) -> str:
        return f"Payload {self.id}"

    @property
    def metadata(self) -> dict[str, Any]:
        return json.loads(self.metadata_json)

    def digest(self) -> str:
        """As it was sealed. For an erased text, its tombstone vouches that it is as the erasure left it."""
        sealed, left = self.erasure.digests.get(str(self.id), ("", "")) if self.erasure else ("", "")
        return sealed if (found := self.present_digest()) == left else found

    def present_digest(self) -> str:
        return digest_of([self.salt, self.content, self.metadata_json, self.reason])


class Erasure(Attributed):
    """A tombstone: who erased text from an entry, and why."""

    subject_id = models.UUIDField(db_index=True)
    whole = models.BooleanField(help_text="All its text, and not only a part.")
    payload = models.ForeignKey(Payload, models.PROTECT, related_name="+", db_index=False)
    digests = models.JSONField(help_text="For each payload that it changed: the digest as sealed, and as left.")

    def __str__(self) -> str:
        return f"Erasure of {self.subject_id}"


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
