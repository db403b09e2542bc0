"""Whether a later fact means that an earlier one has stopped being true."""

from typing import NamedTuple

from django.conf import settings

from governance.secret_detection import masked
from memory.inference.catalog import CHANGES
from memory.inference.errors import ModelUnavailable
from memory.judge import classifier, prompts
from memory.judge.cache import read
from memory.judge.statements import cleaned, statements

# Between the two, it is for the judge and a person. The multilingual model raises more false alarms.
ENDS, HOLDS = 0.9 if settings.MULTILINGUAL else 0.5, 0.1
LONGEST = 400  # Characters. The model could not read both of two longer texts.
FEWEST_WORDS = 3  # A shorter sentence is mostly the rest of an address, after "St.".


class Chance(NamedTuple):
    of_all: float  # That all of the earlier has ended. Its other sentences may still be true.
    of_any: float


def is_available() -> bool:
    """Only the model that was fine-tuned for this tells a change from a second fact."""
    try:
        return classifier.is_fine_tuned(CHANGES)
    except ModelUnavailable:
        return False


def chance_of_ending(earlier: str, later: str) -> Chance:
    if max(len(earlier), len(later)) > LONGEST:
        return Chance(0, 1)
    sentences = [found.text for found in statements(masked(earlier))]
    parts = [text for text in sentences if len(text.split()) >= FEWEST_WORDS or not text.isascii()]
    texts = parts if len(parts) > 1 else [cleaned(masked(earlier))]
    scored = read([prompts.in_turn(text, cleaned(masked(later))) for text in texts], CHANGES)
    chances = [found.conflict for found in scored.values()]
    return Chance(min(chances), max(chances))
