"""The judge: whether two statements conflict, say the same, or can both stand."""

from memory.judge.types import DUPLICATE, Judgement, Text
from memory.judge.verdicts import compare

__all__ = ["DUPLICATE", "Judgement", "Text", "compare"]
