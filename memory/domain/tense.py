"""Words that say that something has changed, or that ask how it was before. They choose what a model reads, or a
reader gets; none ends a fact."""

import re


def _any_of(words: str, unspaced: str) -> re.Pattern[str]:
    """Words are divided by spaces, `_` is a space, and `*` is any ending."""
    spaced = "|".join(words.split()).replace("_", " ").replace("*", r"\w*")
    return re.compile(rf"\b(?:{spaced})\b|{'|'.join(unspaced.split())}", re.IGNORECASE)


CHANGE = _any_of(
    """moved relocated switched changed upgraded downgraded migrated replaced swapped traded renamed rescheduled
    updated transferred promoted became joined left quit stopped started retired resigned graduated finished sold
    cancell?ed dropped closed ended married divorced separated died recovered raised lowered increased reduced
    gave_up given_up broke_up passed_away no_longer any_?more now nowadays these_days instead new
    mudou trocou passou deixou parou cancelou vendeu agora já_não não_mais nov[oa]
    \\w*gezogen gewechselt geändert umgestellt aufgehört aufgegeben gekündigt verkauft jetzt nun inzwischen
    nicht_mehr neue[mnrs]? mudó cambió dejó ahora ya_no nuev[oa] déménagé changé arrêté maintenant désormais
    переехал* сменил* переш[её]л* бросил* теперь больше_не""",
    "搬 换 改 升级 不再 戒 辞 现在 已经 取消 卖 引っ越 変更 変え やめ 転職",
)
BEFORE = _any_of(
    """used?_to previous* former* earlier originally prior in_the_past back_then at_first (?<!how_)(?<!years_)old
    (?:did|was|were|had)\\b[^.?!\\n]{0,80}\\b(?:before|until)
    antes anterior* antigamente antig[oa] früher* vorher* zuvor damals avant auparavant раньше прежде""",
    "以前 之前 原来 过去 曾经 从前 原先 昔",
)
PAST = _any_of("did was were ever history chang(?:ed|es)", "什么时候")


def tells_of_a_change(text: str) -> bool:
    return bool(CHANGE.search(text))


def question_in(text: str) -> str:
    """Its questions; or all of it, if it is one clause. What is said around a question is no part of it."""
    clauses = [clause for clause in re.split(r"(?<=[.?!;])\s+|(?<=[。？！；\n])", text) if clause.strip()]
    return text if len(clauses) == 1 else " ".join(clause for clause in clauses if clause.rstrip()[-1] in "?？")


def asks_for_what_was(query: str) -> bool:
    """As "Where did she live before?" does."""
    return bool(BEFORE.search(query))


def looks_back(query: str) -> bool:
    """As "When did she move?" does, which either fact may answer."""
    return bool(PAST.search(query) or BEFORE.search(query))
