"""Choose which rules are worth the judge's time. Similarity only nominates; it decides nothing."""

import math
from collections import Counter
from dataclasses import dataclass
from uuid import UUID

import numpy as np

from memory.inference.runtime import Matrix
from memory.judge.comparison import is_unreadable
from memory.judge.models import sentence_vectors
from memory.models.cells import CellQuerySet
from memory.recall.passages import sentences
from memory.recall.tokens import terms
from memory.safety.integrity import trusted

MOST_REMEMBERED = 50_000
WEIGHT_OF_WORDS = 0.5


@dataclass(frozen=True)
class Profile:
    vectors: Matrix  # One row for each sentence.
    terms: frozenset[str]
    unreadable: bool


PROFILES: dict[str, Profile] = {}  # By content hash, so never out of date.


@dataclass(frozen=True)
class Nominated:
    nearest_first: list[UUID]
    unreadable: list[UUID]  # Those that the judge cannot compare with the text.


def nominate(content: str, rules: CellQuerySet) -> Nominated:
    listed = list(rules.order_by("sequence").values_list("id", "content_hash"))
    if not listed:
        return Nominated([], [])
    known = {digest: profile for _, digest in listed if (profile := PROFILES.get(digest))}
    if missing := [rule_id for rule_id, digest in listed if digest not in known]:
        texts = {rule.content_hash: rule.content for rule in trusted(rules.filter(pk__in=missing))}
        known |= dict(zip(texts, profiles_of(list(texts.values())), strict=True))
        if len(PROFILES) > MOST_REMEMBERED:
            PROFILES.clear()
        PROFILES.update(known)
    # A rule that was edited between the two reads has moved the revision, so the check will be redone.
    if not (listed := [(rule_id, digest) for rule_id, digest in listed if digest in known]):
        return Nominated([], [])
    [new] = profiles_of([content])
    scores = closeness(new, [known[digest] for _, digest in listed])
    nearest = [listed[i] for i in np.argsort(-scores, kind="stable")]
    return Nominated(
        [pk for pk, _ in nearest], [pk for pk, digest in nearest if new.unreadable or known[digest].unreadable]
    )


def profiles_of(texts: list[str]) -> list[Profile]:
    parts = [[text[start:end] for start, end in sentences(text)] or [text] for text in texts]
    vectors = sentence_vectors([sentence for each in parts for sentence in each])
    rows = np.split(vectors, np.cumsum([len(each) for each in parts])[:-1])
    return [
        Profile(matrix, frozenset(terms(text)), is_unreadable(text)) for matrix, text in zip(rows, texts, strict=True)
    ]


def closeness(new: Profile, others: list[Profile]) -> Matrix:
    """The best cosine between any two sentences, plus the share of rare words in common."""
    best = (np.concatenate([other.vectors for other in others]) @ new.vectors.T).max(axis=1)
    starts = np.cumsum([0, *(len(other.vectors) for other in others[:-1])])
    shared = [new.terms & other.terms for other in others]
    counts = Counter(term for each in shared for term in each)
    rarity = {term: math.log(1 + len(others) / (1 + counts[term])) for term in new.terms}
    words = np.array([sum(map(rarity.__getitem__, each)) for each in shared]) / (sum(rarity.values()) or 1)
    return np.maximum.reduceat(best, starts) + WEIGHT_OF_WORDS * words
