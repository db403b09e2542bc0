"""Whether a text is in a language that the judge's models do not know. By default they know only English."""

from functools import lru_cache

import regex
from django.conf import settings

from memory.domain.search_terms import STOP_WORDS
from memory.inference.catalog import JUDGE_EMBEDDER
from memory.inference.loading import load
from openmemo.rules.words import UNSPACED

HOW_TO_READ_MORE = "With OPENMEMO_MULTILINGUAL=on, it reads other languages too."
# Code, quotations, addresses and names say nothing of the language around them.
NOT_PROSE = regex.compile(
    r"`[^`]*`|\"[^\"]{1,60}\"|“[^”]{1,60}”|(?<!\S)(?=[!-~]*?[A-Za-z0-9][_/@\\.][A-Za-z0-9])[!-~]+|(?<!\S)-[!-~]+"
)
WORD = regex.compile(rf"{UNSPACED}{{1,2}}|[[\p{{L}}\p{{M}}]--{UNSPACED}]+", regex.V1)
ENGLISH = STOP_WORDS | frozenset(
    "never always not must should may can use only every all before after no without will".split()  # noqa: SIM905
)
# The commonest short words of the larger languages that use Latin letters, less those that are English too.
FOREIGN = frozenset(
    """der das und ist nicht nie niemals immer mit für auf ein eine einen den dem wird werden muss darf
    kein keine im vor
    le la les des du une est ne pas jamais toujours dans avec sur sont doit chaque aux et en sans avant
    el los las una es nunca siempre con para por que del debe sin cada antes se
    il di che è mai sempre della nel gli deve senza não uma em dos deve sem
    het een niet nooit altijd van zijn moet voor geen och att är inte aldrig alltid på ikke altid og
    nie nigdy zawsze jest się na przed bir ve asla için değil yang tidak selalu jangan untuk dengan không của""".split()  # noqa: SIM905
)


def is_readable(sentence: str) -> bool:
    return settings.MULTILINGUAL or not is_foreign(sentence)


@lru_cache(maxsize=5000)
def is_foreign(sentence: str) -> bool:
    words = WORD.findall(NOT_PROSE.sub(" ", sentence))
    english = sum(word.lower() in ENGLISH and len(word) > 2 for word in words)
    other_script = sum(not regex.match(r"\p{Latin}", word) for word in words)
    if other_script > max(english, len(words) / 4) or sum(word in FOREIGN for word in _uncapitalised(words)) > english:
        return True
    if settings.MULTILINGUAL:
        return False
    # An English vocabulary spells other languages' words out in pieces.
    vocabulary, common = load(JUDGE_EMBEDDER)[0].tokenizer, [word for word in _uncapitalised(words) if word.islower()]
    unknown = sum(vocabulary.token_to_id(word) is None for word in common)
    return not any(word.lower() in ENGLISH for word in words) and unknown >= 3 and unknown > 0.8 * len(common)


def _uncapitalised(words: list[str]) -> list[str]:
    return [word.lower() for word in words[:1]] + words[1:]
