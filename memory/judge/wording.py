"""How two sentences differ in their words: the features that the judge weighs beside its models."""

import re
from difflib import SequenceMatcher

from memory.judge import quantities, slots, stance
from memory.judge.scopes import environments
from memory.recall.tokens import STOP_WORDS
from openmemo.rules.words import stem

WORD = re.compile(r"\w+(?:[-_./:'’]\w+)*")
IDENTIFIER = re.compile(r"[^\W\d].*\d")
AMOUNT_WORDS = set(map(stem, [*quantities.WORDS, *quantities.UNIT_NAMED]))
SCOPING = {"in", "on", "for", "during", "at", "from", "when"}
CUES = {name: getattr(stance, name) for name in ("PERMISSION", "DEMAND", "EXCLUSIVE", "EXCEPTION", "PAST")}


def words_of(sentence: str) -> list[str]:
    return [word.casefold() for word in WORD.findall(sentence)]


def topical(words: list[str]) -> list[str]:
    cues = (stance.NEGATION, stance.PERMISSION, stance.DEMAND)
    return [stem(word) for word in words if word not in STOP_WORDS and not any(cue.fullmatch(word) for cue in cues)]


def features(a: str, b: str) -> dict[str, float]:
    """The same whichever comes first, given that they are passed in sorted order."""
    words = words_of(a), words_of(b)
    in_a, in_b = topical(words[0]), topical(words[1])
    only_a, only_b, shared = set(in_a) - set(in_b), set(in_b) - set(in_a), set(in_a) & set(in_b)
    overlap = len(shared) / max(len({*in_a, *in_b}), 1)
    steps = [step for step in SequenceMatcher(None, *words, autojunk=False).get_opcodes() if step[0] != "equal"]
    swaps = [(i, j, k, m) for _, i, j, k, m in steps if topical(words[0][i:j]) and topical(words[1][k:m])]
    amounts = quantities.differing(a, b)
    negative = stance.is_negative(a) + stance.is_negative(b)
    places = environments(a), environments(b)
    bounds = [(bool(stance.LOWER_BOUND.search(each)), bool(stance.UPPER_BOUND.search(each))) for each in (a, b)]
    is_minimal = len(steps) == 1 and max(steps[0][2] - steps[0][1], steps[0][4] - steps[0][3]) <= 2
    identifying = any(slots.identifies(a, first) for first, _ in amounts)
    other_identifier = all(any(map(IDENTIFIER.match, own)) for own in (only_a, only_b))
    only_the_amount = len(amounts) == 1 and not own_words(only_a) and not own_words(only_b)
    before_swap = " ".join(words[0][: swaps[0][0]]) if is_minimal and swaps and not amounts else ""
    found = {
        "overlap": overlap,
        "contained": len(shared) / max(min(len(set(in_a)), len(set(in_b))), 1),
        "fewer_own_words": min(len(only_a), len(only_b), 6) / 6,
        "more_own_words": min(max(len(only_a), len(only_b)), 8) / 8,
        "same_words": not (only_a or only_b),
        "reordered": not (only_a or only_b) and in_a != in_b,
        "one_adds": bool(only_a) != bool(only_b),
        "same_opening": in_a[:1] == in_b[:1],
        "one_swap": len(swaps) == 1,
        "several_swaps": len(swaps) > 1,
        "swap_in_subject": any(not topical(words[0][:i])[1:] and len(words[0]) - j > 1 for i, j, _, _ in swaps),
        "swap_at_end": any(len(words[0]) - j <= 1 and len(words[1]) - m <= 1 for _, j, _, m in swaps),
        "swap_of_scope": any(i and words[0][i - 1] in SCOPING for i, _, _, _ in swaps),
        "one_amount": len(amounts) == 1,
        "several_amounts": len(amounts) > 1,
        "amount_alone": len(amounts) == 1 and len(only_a) <= 1 and len(only_b) <= 1,
        "amount_and_alike": bool(amounts) * overlap,
        "amount_is_all": is_minimal and bool(amounts) and not identifying,
        "amount_identifies": identifying,
        "word_is_all": is_minimal and not amounts,
        "amount_with_unit": any(first.kind != "number" for first, _ in amounts),
        "amount_and_other_words": bool(amounts) and min(map(own_words, (only_a, only_b))) > 0,
        # Rare and telling, so they count double, which halves what regularisation takes from them.
        "setting_differs": 2
        * (only_the_amount and negative != 1 and slots.is_setting(a, amounts[0][0]) and not other_identifier),
        "choice_differs": 2 * slots.is_choice(before_swap),
        "one_of_several": bool(slots.ADDING.search(before_swap)),
        "amounts_agree": not amounts and bool(quantities.quantities(a)) and bool(quantities.quantities(b)),
        "other_identifier": other_identifier,
        "other_name": other_name(a, b),
        "other_environment": all(places) and not places[0] & places[1],
        "opposite_bounds": {*bounds} == {(True, False), (False, True)},
        "opposite_polarity": negative == 1,
        "opposite_and_alike": (negative == 1) * overlap,
        "both_negative": negative == 2,
        "commands": (stance.is_command(a) + stance.is_command(b)) / 2,
    }
    for name, cue in CUES.items():
        count = bool(cue.search(a)) + bool(cue.search(b))
        found |= {f"{name.lower()}_in_one": count == 1, f"{name.lower()}_in_both": count == 2}
    return {name: float(value) for name, value in found.items()}


def own_words(stems: set[str]) -> int:
    return sum(each.isalpha() and each not in AMOUNT_WORDS for each in stems)


def other_name(a: str, b: str) -> bool:
    """Each has a capitalised word, after its first, that the other lacks."""
    names = [{word.casefold() for word in WORD.findall(each)[1:] if word[0].isupper()} for each in (a, b)]
    return bool(names[0] - set(words_of(b))) and bool(names[1] - set(words_of(a)))
