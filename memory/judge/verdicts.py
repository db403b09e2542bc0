"""From the statements that were nominated to one judgement of two texts."""

from collections import Counter
from collections.abc import Sequence

from governance.secret_detection import masked
from governance.text import normalised
from memory.domain.search_terms import terms
from memory.inference.catalog import JUDGE, OPINION
from memory.inference.loading import load
from memory.judge import nomination, prompts, quantities, reasons
from memory.judge.cache import score_pairs, sentence_vectors
from memory.judge.language import HOW_TO_READ_MORE
from memory.judge.nomination import Nominee, Profile
from memory.judge.opinion import with_opinion
from memory.judge.statements import Statement, cleaned, statements
from memory.judge.types import COMPATIBLE, CONFLICT, DUPLICATE, Judgement, Text

MOST_STATEMENTS = 60
PAIRS_READ, RANKS_WEIGHED = 3, 10
RELATED, ALIKE = 0.25, 1.1  # Closeness.
LONGEST_DUPLICATE = 400
THRESHOLD = 0.5
# The odds of a conflict that the closest pair needs. A rule that is missed costs more than a memory, and the rules of
# one project's files were written to stand together.
ODDS_FOR_MEMORIES, ODDS_FOR_RULES, ODDS_WITHIN_FILES = 1, 0.5, 3
RESOLVED_BY_HEADINGS = 0.25
NOT_ENGLISH = f"The judge reads only English, so it cannot tell whether these conflict. {HOW_TO_READ_MORE}"


def compare(a: str, b: str) -> Judgement:
    """Judge whether two texts conflict, say the same, or can both stand. Raises ModelUnavailable."""
    return compare_texts(Text(a), Text(b))


def compare_texts(a: Text, b: Text) -> Judgement:
    if normalised(a.content) == normalised(b.content):
        return Judgement(DUPLICATE, 1, ["The texts are the same."])
    load(JUDGE)
    groups = [_likeliest(ours.content, theirs.content) for ours, theirs in ((a, b), (b, a))]
    ours, theirs = nomination.profiles_of(groups, sentence_vectors)
    related = [pair for pair in nomination.nominees(ours, [theirs]) if pair.closeness >= RELATED]
    return judgement_on(a, b, (ours, theirs), related[:PAIRS_READ])


def judgement_on(a: Text, b: Text, profiles: tuple[Profile, Profile], pairs: Sequence[Nominee]) -> Judgement:
    """Reads only these pairs of their statements. With none, nothing is found against them."""
    if normalised(a.content) == normalised(b.content):
        return Judgement(DUPLICATE, 1, ["The texts are the same."])
    judgement = _verdict(a, b, profiles, pairs)
    if OPINION.is_remote and (pairs or not judgement.judged):
        texts = (pairs[0].ours.text, pairs[0].theirs.text) if pairs else (a.content[:2000], b.content[:2000])
        return with_opinion(judgement, *texts)
    return judgement


def conflict_chances(pairs: Sequence[Nominee]) -> list[float]:
    return [found.conflict for found in score_pairs([prompts.pair(pair.ours.text, pair.theirs.text) for pair in pairs])]


def _verdict(a: Text, b: Text, profiles: tuple[Profile, Profile], pairs: Sequence[Nominee]) -> Judgement:
    chances = conflict_chances(pairs)
    headings = prompts.diverging(a.section, b.section)
    why = "They are related, and both can hold." if pairs else "Where they differ, they are about different things."
    scored = sorted(zip(chances, pairs, strict=True), key=lambda found: -found[0])
    doubt = max((chance for chance, pair in scored if chance <= _chance_needed(a, b, pair)), default=0)
    for chance, pair in scored:
        if chance <= _chance_needed(a, b, pair):
            continue
        if not (any(headings) and _under(headings, pair) < RESOLVED_BY_HEADINGS):
            reason, in_a, in_b = reasons.clash(masked(a.content), pair.ours, masked(b.content), pair.theirs)
            return Judgement(CONFLICT, chance, [reason], in_a, in_b, clash=(pair.ours, pair.theirs))
        why = "Their headings show that they are about different things."
    if any(profile.unreadable for profile in profiles):
        return Judgement(COMPATIBLE, 0, [NOT_ENGLISH], judged=False)
    if _may_be_the_same(a.content, b.content, profiles, pairs):
        [found] = score_pairs([prompts.pair(cleaned(masked(a.content)), cleaned(masked(b.content)))])
        if found.duplicate > THRESHOLD:
            return Judgement(DUPLICATE, found.duplicate, ["They say the same in other words."])
    return Judgement(COMPATIBLE, 1 - doubt, [why])


def _chance_needed(a: Text, b: Text, pair: Nominee) -> float:
    """Most real conflicts are in the closest pair, so the second needs twice the odds, and the third three times."""
    odds = ODDS_FOR_RULES if a.is_rule and b.is_rule else ODDS_FOR_MEMORIES
    if a.origin and a.origin == b.origin:
        odds = ODDS_WITHIN_FILES
    return 1 - 1 / (1 + odds * min(pair.rank + 1, RANKS_WEIGHED))


def _under(headings: tuple[Sequence[str], Sequence[str]], pair: Nominee) -> float:
    """The chance of a conflict when each is read under its own headings."""
    ours, theirs = prompts.under(headings[0], pair.ours.text), prompts.under(headings[1], pair.theirs.text)
    return score_pairs([prompts.pair(ours, theirs)])[0].conflict


def _may_be_the_same(a: str, b: str, profiles: tuple[Profile, Profile], pairs: Sequence[Nominee]) -> bool:
    """A text that adds a sentence, a block of code or another amount says more than the other."""
    counts = {len(profile.statements) for profile in profiles}
    alike = bool(pairs) and (counts == {1} or (len(counts) == 1 and pairs[0].closeness >= ALIKE))
    is_prose = all(len(text) <= LONGEST_DUPLICATE and "```" not in text for text in (a, b))
    return alike and is_prose and not quantities.differing(a, b)


def _likeliest(text: str, other: str) -> list[Statement]:
    """Its statements; of a very long text, those that share most words with the other."""
    if len(found := statements(masked(text))) <= MOST_STATEMENTS:
        return found
    words = {statement: set(terms(statement.text)) for statement in found}
    wanted, counts = set(terms(other)), Counter(term for own in words.values() for term in own)
    return sorted(found, key=lambda item: -sum(1 / counts[term] for term in words[item] & wanted))[:MOST_STATEMENTS]
