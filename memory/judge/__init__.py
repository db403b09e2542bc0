"""The judge: whether two statements conflict, say the same, or can both stand."""

from memory.judge.comparison import compare
from memory.judge.judgement import DUPLICATE, Judgement, Text

__all__ = ["DUPLICATE", "Judgement", "Text", "compare"]
