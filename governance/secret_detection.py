"""Finding secrets in text, and masking them."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

from governance.errors import Invalid

MASK = "•"
# Each has the secret in its one group. These formats speak for themselves.
FORMATS = {
    "A private key.": (
        r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----\s*+(?=\S{16}|Proc-Type)((?:[\w+/=\s\\:,]|-(?!--)){16,})"
    ),
    "An API key.": (
        r"(?<![\w-])(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|xapp-|[sr]k_(?:live|test)_|whsec_|sk-|AIza|ya29\.|hf_|npm_"
        r"|pypi-|dop_v1_|shpat_|SG\.|om_)(?=[\w.-]{0,60}?(?:[0-9]|[a-z][A-Z]))([\w.-]{19,}\w)"
    ),
    "An AWS key.": r"\bA[KS]IA([0-9A-Z]{16})\b",
    "A signed token.": r"(?<![\w-])eyJ([\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})",
    "A webhook's secret address.": r"hooks\.slack\.com/services/([A-Z0-9]+/[A-Z0-9]+/\w{20,})",
}
IN_URL = r"://[^\s:/@]{0,200}:([^\s/]{1,200})@[\w\[]"
NAMED = (
    r"(?i)(?:api[ _-]?key|access[ _-]?key|secret(?:[ _-]?key)?|token|passw(?:or)?d|passphrase|pwd)[\"']?"
    r"(?:\s{0,3}[:=]\s{0,3}| is )[\"'`]?([^\s\"'`,;&]{7,200}[^\s\"'`,;&.)])"
)
IN_HEADER = r"\b(?:Bearer|Authorization: Basic) ([\w.+/=-]{19,}[\w=])"
PATTERNS = [(reason, re.compile(pattern)) for reason, pattern in FORMATS.items()]
GUESSES = [("A secret, by its name.", re.compile(pattern)) for pattern in (NAMED, IN_HEADER)]
URL = re.compile(IN_URL)
PLACEHOLDER = re.compile(
    r"^[$<{%\[]|^(?:pass(?:word|wd)?|pwd?|secret|token)$|your|redacted|xxxx|\*\*\*|\.\.\.|…|•", re.IGNORECASE
)
NOT_A_VALUE = re.compile(
    r"^[A-Z0-9]+(?:_[A-Z0-9]+)+$|^[~.]?/|://|\w[(\[]|^[a-z_]+(?:\.[a-z_]+)+$|^\d[\w-]{0,11}$", re.ASCII
)


def credentials_in(text: str) -> Iterator[tuple[tuple[int, int], str]]:
    for reason, pattern in PATTERNS:
        yield from (
            (found.span(1), reason)
            for found in pattern.finditer(text)
            if len(set(found[1].lower())) > 3 or found[1][0] not in "x0*"
        )
    yield from (
        (found.span(1), "A password in a URL.") for found in URL.finditer(text) if not PLACEHOLDER.search(found[1])
    )
    for reason, pattern in GUESSES:
        yield from ((found.span(1), reason) for found in pattern.finditer(text) if _looks_secret(found[1]))


def _looks_secret(value: str) -> bool:
    """As against a word, or the name of where the secret is kept."""
    if PLACEHOLDER.search(value) or NOT_A_VALUE.search(value) or not re.search(r"[A-Za-z]", value):
        return False
    entropy = -sum(n / len(value) * math.log2(n / len(value)) for n in Counter(value).values())
    return entropy > 2.5 and bool(re.search(r"[0-9]|[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]", value))


def masked(text: str) -> str:
    """Mask the text's secrets. It keeps its length, so that places in it stay right."""
    for (start, end), _ in list(credentials_in(text)):
        text = text[:start] + MASK * (end - start) + text[end:]
    return text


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
