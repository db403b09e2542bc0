"""A verdict in a reviewer's words, and the words that clash. No model and no database."""

from difflib import SequenceMatcher

from memory.judge import quantities, stance, wording
from memory.judge.scopes import environments
from memory.recall.passages import Span
from memory.recall.tokens import terms, word_spans

Clash = tuple[str, list[Span], list[Span]]


def clash(a: str, b: str) -> Clash:
    own_a, own_b = own_words(a, b), own_words(b, a)
    if amounts := quantities.differing(a, b):
        spans_a, spans_b = [first.span for first, _ in amounts], [second.span for _, second in amounts]
        against = "; ".join(f"{a[slice(*x)]} against {b[slice(*y)]}" for x, y in zip(spans_a, spans_b, strict=True))
        return f"Same setting, {against}.", spans_a, spans_b
    if stance.is_negative(a) != stance.is_negative(b):
        negative, other = (a, b) if stance.is_negative(a) else (b, a)
        forbids = stance.is_command(negative) or any(map(stance.DEMAND.search, (a, b))) or stance.is_command(other)
        allows = "allows" if stance.PERMISSION.search(other) else "calls for"
        reason = f"One forbids what the other {allows}." if forbids else "One denies what the other states."
        return reason, stance.cues(a) or own_a, stance.cues(b) or own_b
    if not own_a and not own_b and (moved := reordered(a, b)):
        return "The same things, the other way round.", *moved
    if 0 < len(own_a) <= 3 and 0 < len(own_b) <= 3:
        return f"Same subject, “{phrase(a, own_a)}” against “{phrase(b, own_b)}”.", own_a, own_b
    if bool(stance.PERMISSION.search(a)) != bool(stance.PERMISSION.search(b)):
        return "One leaves open what the other settles.", own_a, own_b
    return "They are about the same thing, and cannot both hold.", own_a, own_b


def own_words(text: str, other: str) -> list[Span]:
    shared = set(terms(other))
    return [span for span in word_spans(text) if not shared.issuperset(terms(text[slice(*span)]))]


def phrase(text: str, spans: list[Span]) -> str:
    whole = text[spans[0][0] : spans[-1][1]]
    return whole if len(whole.split()) <= len(spans) + 1 else " … ".join(text[slice(*span)] for span in spans)


def reordered(a: str, b: str) -> tuple[list[Span], list[Span]] | None:
    spans_a, spans_b = word_spans(a), word_spans(b)
    words_a, words_b = (
        [a[slice(*span)].casefold() for span in spans_a],
        [b[slice(*span)].casefold() for span in spans_b],
    )
    if len(words_a) == len(words_b):
        places = [i for i, word in enumerate(words_a) if word != words_b[i]]
        return ([spans_a[i] for i in places], [spans_b[i] for i in places]) if places else None
    steps = [step for step in SequenceMatcher(None, words_a, words_b).get_opcodes() if step[0] != "equal"]
    return [span for _, i, j, _, _ in steps for span in spans_a[i:j]], [
        span for *_, k, m in steps for span in spans_b[k:m]
    ]


def difference(a: str, b: str) -> str:
    """Why two related statements can both stand."""
    places, found = (environments(a), environments(b)), wording.features(a, b)
    if found["other_environment"]:
        return f"One is about {' and '.join(sorted(places[0]))}, the other about {' and '.join(sorted(places[1]))}."
    if found["other_identifier"] or found["amount_identifies"]:
        return "They name different things."
    return "One adds to the other." if found["one_adds"] else "They are related, and both can hold."
