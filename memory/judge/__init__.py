"""The judge: whether two statements conflict, say the same, or can both stand."""

from memory.judge.comparison import Judgement, compare, compare_with_each

__all__ = ["Judgement", "compare", "compare_with_each"]
