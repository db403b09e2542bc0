"""Text to search terms. PostgreSQL's own parser keeps a Chinese sentence, or a path, as one token."""

import hashlib
import threading
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache

import regex
import Stemmer

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
PART = rf"{LETTER}+(?:(?:\+\+|#)(?!{LETTER}))?"
# A run of a script without spaces; or a word, along with those joined to it as in db-01 or src/main.py.
TOKEN = regex.compile(rf"(?P<unspaced>{UNSPACED}+)|{PART}(?:[-_./:@\\]+{PART})*", regex.V1)
PARTS = regex.compile(PART, regex.V1)
CAMEL_HUMP = regex.compile(r"(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})", regex.V1)
LETTER_DIGIT = regex.compile(r"(?<=\p{L})(?=\p{N})|(?<=\p{N})(?=\p{L})", regex.V1)
CLITIC = regex.compile(r"(?<=\p{L})['’](?:s|d|m|ll|re|ve)\b", regex.IGNORECASE)
NEGATED = regex.compile(r"\b\p{L}+n['’]t\b", regex.IGNORECASE)
# Accents, Hebrew and Arabic vowel points, and invisible characters. Other scripts' marks are letters.
IGNORED = regex.compile(r"[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\ufe00-\ufe0f\p{Cf}]")
UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
LONGEST_TERM = 200

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by did do does doing for from had has have having he
    her hers him his how i if in into is it its me my of on or our she so some than that the their them then
    there these they this those to was we were what when where which while who whom whose why with would you
    your""".split()  # noqa: SIM905
)

stemmers = threading.local()  # A stemmer is not thread-safe.


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    if not hasattr(stemmers, "english"):
        stemmers.english = Stemmer.Stemmer("english")
    return stemmers.english.stemWord(word.casefold().translate(UNDECOMPOSED))


def plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", IGNORED.sub("", unicodedata.normalize("NFKD", text)))
    return NEGATED.sub("not", CLITIC.sub("", text))


def terms(text: str, *, query: bool = False) -> list[str]:
    """Stems; identifiers and paths both whole and in parts; and overlapping pairs for unspaced scripts."""
    found: list[str] = []
    for token in TOKEN.finditer(plain(text)):
        if run := token["unspaced"]:
            # Single characters are indexed for one-character queries. Longer queries are sharper without.
            found += run if not query or len(run) == 1 else ""
            found += [run[i : i + 2] for i in range(len(run) - 1)]
        else:
            found += compound_terms(token[0])
    return found


def compound_terms(token: str) -> Iterator[str]:
    parts = PARTS.findall(token)
    if len(parts) > 1:
        yield token.casefold()[:LONGEST_TERM]
    for part in parts:
        humps = CAMEL_HUMP.split(part)
        pieces = [piece for hump in humps for piece in LETTER_DIGIT.split(hump)]
        for word in [part, *pieces] if 1 < len(pieces) <= 6 else [part]:
            if word.casefold() not in STOP_WORDS:
                yield stem(word[:LONGEST_TERM])


def word_sequence(text: str, *, split_camel_case: bool = False) -> list[str]:
    """Every word's stem, in order, for matching phrases."""
    words: list[str] = []
    for token in TOKEN.finditer(plain(text)):
        if token["unspaced"]:
            words += token[0]
        else:
            words += map(stem, PARTS.findall(CAMEL_HUMP.sub(" ", token[0]) if split_camel_case else token[0]))
    return words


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
