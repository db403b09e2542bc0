"""Which pairs of statements are worth the classifier's time. Similarity only nominates; it decides nothing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from memory.domain.search_terms import terms
from memory.inference.runtime import Matrix
from memory.judge.language import is_readable
from memory.judge.statements import Statement

# Choices that exclude each other, and that an embedding does not always put close together.
RIVALS = [
    "npm pnpm yarn bun npx",
    "pip uv poetry pipenv conda pdm hatch",
    "black ruff yapf autopep8 flake8 pylint isort",
    "prettier biome eslint oxlint oxfmt dprint",
    "pytest unittest nose",
    "jest vitest mocha jasmine ava",
    "playwright cypress selenium puppeteer",
    "mypy pyright pyre ty",
    "webpack vite rollup esbuild parcel",
    "maven mvn gradle bazel",
    "tab space",
    "rebase squash merge",
    "camelcase snake_case pascalcase kebab-case",
    "british american",
]
FAMILY_OF = {terms(name)[0]: family for family in RIVALS for name in family.split()}
PRIOR = 20  # As if there were so many more statements, so that a word can be rare in a small book.
WEIGHT_OF_WORDS = 1.3
MOST_PAIRS = 200


@dataclass(frozen=True)
class Profile:
    """A text, ready to be compared."""

    statements: list[Statement]  # Those in a language that the judge reads.
    vectors: Matrix
    terms: list[frozenset[str]]
    unreadable: bool  # A third of it is foreign. A quotation or a stray line is not enough.

    @cached_property
    def said(self) -> set[str]:
        return {statement.text for statement in self.statements}


class Nominee(NamedTuple):
    closeness: float
    other: int  # Its place among the others.
    ours: Statement
    theirs: Statement
    rank: int = 0  # How many pairs are closer.


def profiles_of(groups: Sequence[list[Statement]], embed: Callable[[Sequence[str]], Matrix]) -> list[Profile]:
    """Each group is the statements of one text."""
    readable = [[statement for statement in group if is_readable(statement.text)] for group in groups]
    vectors = embed([statement.text for group in readable for statement in group])
    places = pairwise(accumulate(map(len, readable), initial=0))
    return [
        Profile(read, vectors[start:end], [_terms(item.text) for item in read], _size(read) * 3 < _size(group) * 2)
        for group, read, (start, end) in zip(groups, readable, places, strict=True)
    ]


def nominees(new: Profile, others: Sequence[Profile]) -> list[Nominee]:
    """The closest pairs first, by their cosine plus the share of rare words that they have in common."""
    theirs = [(i, statement) for i, other in enumerate(others) for statement in other.statements]
    if not (theirs and new.statements):
        return []
    scores = np.concatenate([other.vectors for other in others]) @ new.vectors.T
    scores += WEIGHT_OF_WORDS * _shared_words(new.terms, [words for other in others for words in other.terms])
    best = np.argsort(-scores, axis=None, kind="stable")[:MOST_PAIRS]
    found = [
        Nominee(float(scores[row, column]), theirs[row][0], new.statements[column], theirs[row][1])
        for row, column in zip(*np.unravel_index(best, scores.shape), strict=True)
    ]
    # What both texts say is no matter between them. It still counts against what only one of them says.
    found = [pair for pair in found if not (pair.theirs.text in new.said and pair.ours.text in others[pair.other].said)]
    return [pair._replace(rank=rank) for rank, pair in enumerate(found)]


def _shared_words(ours: list[frozenset[str]], theirs: list[frozenset[str]]) -> Matrix:
    wanted = frozenset().union(*ours)
    rows_with: dict[str, list[int]] = {word: [] for word in wanted}
    for row, words in enumerate(theirs):
        for word in words & wanted:
            rows_with[word].append(row)
    total, shared = len(theirs) + PRIOR, np.zeros((len(theirs), len(ours)), np.float32)
    for column, words in enumerate(ours):
        for word in sorted(words):
            shared[rows_with[word], column] += math.log(total / (1 + len(rows_with[word]))) / math.log(total)
    return shared / np.sqrt(np.outer(list(map(len, theirs)), list(map(len, ours))) + 1)


def _terms(text: str) -> frozenset[str]:
    found = set(terms(text))
    return frozenset(found | {FAMILY_OF[word] for word in found & FAMILY_OF.keys()})


def _size(group: list[Statement]) -> int:
    return sum(len(statement.text.encode()) for statement in group)
