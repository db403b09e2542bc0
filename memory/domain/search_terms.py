"""Text to search terms. PostgreSQL's own parser keeps a Chinese sentence, or a path, as one token."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache

import regex

from governance.ciphers import keyring
from openmemo.rules.words import CAMEL_HUMP, PARTS, TOKEN, plain, stem

LETTER_DIGIT = regex.compile(r"(?<=\p{L})(?=\p{N})|(?<=\p{N})(?=\p{L})", regex.V1)
SPEAKER = regex.compile(r"(\p{Lu}[\p{L}\p{M}]{1,30})(?: \p{Lu}[\p{L}\p{M}]{1,30})?: ")
LONGEST_TERM = 200

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by did do does doing for from had has have having he
    her hers him his how i if in into is it its me my of on or our she so some than that the their them then
    there these they this those to was we were what when where which while who whom whose why with would you
    your""".split()  # noqa: SIM905
)


def terms(text: str, *, query: bool = False) -> list[str]:
    """Stems; identifiers and paths both whole and in parts; and overlapping pairs for unspaced scripts."""
    found: list[str] = []
    for token in TOKEN.finditer(plain(text)):
        if run := token["unspaced"]:
            # Single characters are indexed for one-character queries. Longer queries are sharper without.
            found += run if not query or len(run) == 1 else ""
            found += [run[i : i + 2] for i in range(len(run) - 1)]
        else:
            found += _compound_terms(token[0])
    return found


def indexed_terms(text: str) -> list[str]:
    """Its terms, and for a line of a transcript, such as "Ana: I moved", one more for who is speaking."""
    speaker = SPEAKER.match(text)
    return terms(text) + ([as_speaker(speaker[1])] if speaker else [])


def as_speaker(name: str) -> str:
    return f"{plain(name).casefold()}:"


def _compound_terms(token: str) -> Iterator[str]:
    parts = PARTS.findall(token)
    if len(parts) > 1:
        yield token.casefold()[:LONGEST_TERM]
    for part in parts:
        humps = CAMEL_HUMP.split(part)
        pieces = [piece for hump in humps for piece in LETTER_DIGIT.split(hump)]
        for word in [part, *pieces] if 1 < len(pieces) <= 6 else [part]:
            if word.casefold() not in STOP_WORDS:
                yield stem(word[:LONGEST_TERM])


def word_spans(text: str) -> list[tuple[int, int]]:
    return [token.span() for token in TOKEN.finditer(text)]


def matches(text: str, wanted: Collection[str]) -> Iterator[tuple[int, int]]:
    """Where the text has any of these terms."""
    for token in TOKEN.finditer(text):
        for term in set(terms(token[0])).intersection(wanted):
            at = token.start() + token[0].find(term)
            yield (at, at + len(term)) if token["unspaced"] and term in token[0] else token.span()


@lru_cache(maxsize=50_000)
def term_id(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), signed=True)


def term_hashers() -> list[Callable[[str], int]]:
    """From a term to its id: in plain cells, and in those under each encryption key."""
    return [term_id, *(cipher.term_id for cipher in keyring().values())]
