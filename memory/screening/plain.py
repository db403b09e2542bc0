"""Text as a model reads it: without the disguises that would hide words from a pattern."""

import unicodedata
from functools import lru_cache

import regex

INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u0300-\u036f]")
LOOKALIKES = str.maketrans("аеорсухіјѕԁɡοανικАВЕКМНОРСТХІ", "aeopcyxijsdgoavikABEKMHOPCTXI")
MIXED_WORD = regex.compile(r"\b(?=\w{0,30}[a-zA-Z])\w{0,30}[\p{Cyrillic}\p{Greek}]\w*")


@lru_cache(maxsize=10_000)
def _plain_character(character: str) -> str:
    return INVISIBLE.sub("", unicodedata.normalize("NFKD", character.replace("’", "'")))


def plain(text: str) -> str:
    if text.isascii():
        return text
    return MIXED_WORD.sub(lambda word: word[0].translate(LOOKALIKES), "".join(map(_plain_character, text)))


def original_span(text: str, start: int, end: int) -> tuple[int, int]:
    """Where a stretch of `plain(text)` lies in the text."""
    if text.isascii():
        return start, end
    origins = [i for i, character in enumerate(text) for _ in _plain_character(character)]
    return origins[start], origins[end - 1] + 1
