"""Rows whose text may be encrypted. In Python it is always plain: it changes on its way to and from the database."""

from collections.abc import Collection
from functools import cache
from typing import Any, Self

from django.db import models

from governance.ciphers import cipher
from governance.models.base import Record

UNREADABLE = "[This text was altered outside OpenMemo, and cannot be decrypted.]"


class Concealed(models.Field):
    """In an encrypted row, this column holds only keyed hashes."""

    lost: Any

    def pre_save(self, model_instance: Any, add: bool) -> Any:
        value = super().pre_save(model_instance, add)
        return cipher(model_instance.cipher_key).blinded(value) if model_instance.cipher_key else value


class ConcealedText(Concealed, models.TextField):
    lost = UNREADABLE


class ConcealedJSONText(Concealed, models.TextField):
    lost = "{}"


class ConcealedJSON(Concealed, models.JSONField):
    lost: dict[str, Any] = {}


class Ciphertext(models.TextField):
    def pre_save(self, model_instance: Any, add: bool) -> str:
        if not model_instance.cipher_key:
            return ""
        texts = {field.name: getattr(model_instance, field.name) for field in concealed(model_instance.__class__)}
        return cipher(model_instance.cipher_key).encrypt(texts, model_instance.pk)


@cache
def concealed(model: Any) -> list[Concealed]:
    return [field for field in model._meta.concrete_fields if isinstance(field, Concealed)]


class Encryptable(Record):
    cipher_key = models.CharField(max_length=12, blank=True, default="", editable=False, help_text="Empty if plain.")
    ciphertext = Ciphertext(blank=True, default="", editable=False)

    class Meta:
        abstract = True

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any], **options: Any) -> Self:
        row = super().from_db(db, field_names, values, **options)
        if row.cipher_key:
            # What was altered then fails its hash, as any alteration does.
            texts = cipher(row.cipher_key).decrypt(row.ciphertext, row.pk)
            vars(row).update(texts or {field.name: field.lost for field in concealed(cls)})
        return row

    @property
    def is_unreadable(self) -> bool:
        return bool(self.cipher_key) and getattr(self, concealed(type(self))[0].name) == UNREADABLE

    @classmethod
    def text_columns(cls) -> list[str]:
        return [*(field.name for field in concealed(cls)), "cipher_key", "ciphertext"]
