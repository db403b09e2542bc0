"""Text to words and their stems, in any script."""

import threading
import unicodedata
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
CLITIC = regex.compile(r"(?<=\p{L})['’](?:s|d|m|ll|re|ve)\b", regex.IGNORECASE)
NEGATED = regex.compile(r"\b\p{L}+n['’]t\b", regex.IGNORECASE)
# Accents, Hebrew and Arabic vowel points, and invisible characters. Other scripts' marks are letters.
IGNORED = regex.compile(r"[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\ufe00-\ufe0f\p{Cf}]")
# What has no width, but for the joiners and selectors that emoji and some scripts need one at a time.
UNSEEN = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}--[\u200c-\u200f\ufe0f]]+|[\u200c-\u200f\ufe0f]{3,}", regex.V1
)
UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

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


def visible(text: str) -> str:
    """For a person to read, with a mark in the place of each run of invisible characters."""
    return UNSEEN.sub(lambda run: f"⟦{len(run[0])} invisible⟧", text)


def word_sequence(text: str, *, split_camel_case: bool = False) -> list[str]:
    """Every word's stem, in order, for matching phrases."""
    words: list[str] = []
    for token in TOKEN.finditer(plain(text)):
        if token["unspaced"]:
            words += token[0]
        else:
            words += map(stem, PARTS.findall(CAMEL_HUMP.sub(" ", token[0]) if split_camel_case else token[0]))
    return words
