"""The judge: whether two statements conflict, say the same, or can both stand."""

from memory.judge.comparison import compare, compare_with_each
from memory.judge.judgement import DUPLICATE, Judgement

__all__ = ["DUPLICATE", "Judgement", "compare", "compare_with_each"]
