"""Secrets in forms and in JSON: masked on their way to a person, and put back or refused on their way in."""

import re
from itertools import chain, repeat
from typing import Any

from governance.errors import Invalid
from openmemo.secret_detection import MASK as MASK
from openmemo.secret_detection import credentials_in as credentials_in
from openmemo.secret_detection import masked as masked


def unmasked(edited: str, original: str) -> str:
    """Put back the secrets whose masks a person has left in place."""
    for mask in re.finditer(f"{MASK}+", masked(original)) if MASK in edited else ():
        secret = original[slice(*mask.span())]
        edited = re.sub(f"(?<!{MASK}){mask[0]}(?!{MASK})", secret.replace("\\", r"\\"), edited, count=1)
    return edited


def refuse_credentials(text: str, field: str = "content") -> None:
    """Raise Invalid for a credential in a text that a reviewer writes, which cannot itself be queued."""
    for _, reason in credentials_in(text):
        raise Invalid(**{field: f"Take out the credential. {reason}"})


def masked_json(value: Any, name: str = "") -> Any:
    """Mask each string beside its name, as screening reads it. JSON escapes would hide secrets from the patterns."""
    if isinstance(value, dict):
        return {key: masked_json(inner, key[-40:]) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked_json(inner, name) for inner in value]
    return masked(f"{name}: {value}")[len(name) + 2 :] if isinstance(value, str) else value


def unmasked_json(edited: Any, original: Any, name: str = "") -> Any:
    if isinstance(edited, dict) and isinstance(original, dict):
        return {key: unmasked_json(inner, original.get(key), key[-40:]) for key, inner in edited.items()}
    if isinstance(edited, list) and isinstance(original, list):
        return [
            unmasked_json(inner, was, name) for inner, was in zip(edited, chain(original, repeat(None)), strict=False)
        ]
    if isinstance(edited, str) and isinstance(original, str):
        return unmasked(edited, f"{name}: {original}")
    return edited
