"""The numbers that a ranking is made from. No database."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.float64]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Measures:
    """One row for each passage."""

    passage: Column
    sequence: Column
    version: Column
    scene: Column  # A number that stands for it. A cell without one is a scene by itself.
    preferred: Column
    by_speaker: Column  # 1 if it begins with the name of a speaker whom the query names.
    observed: Column
    cell_type: Column
    confidence: Column
    importance: Column
    stage: Column
    idle: Column  # Seconds since it was written or used.
    successes: Column
    failures: Column
    start: Column
    end: Column
    length: Column
    cosine: Column  # NaN without a vector.
    commonness: Column  # Its cosine with the average query.
    counts: Column  # A column for each term of the query.

    def __len__(self) -> int:
        return len(self.sequence)

    def __add__(self, other: "Measures") -> "Measures":
        return Measures(*(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))


@dataclass(frozen=True)
class Corpus:
    """What BM25 needs to know of all the passages in scope."""

    size: float
    mean_length: float
    frequencies: Column  # For each term of the query, the passages that have it.

    @classmethod
    def of(cls, everything: Measures) -> "Corpus":
        return cls(len(everything), float(everything.length.mean()), (everything.counts > 0).sum(axis=0))

    def __add__(self, other: "Corpus") -> "Corpus":
        size, length = self.size + other.size, self.size * self.mean_length + other.size * other.mean_length
        return Corpus(size, length / size, self.frequencies + other.frequencies)

    @property
    def rarity(self) -> Column:
        return np.log(1 + (self.size - self.frequencies + 0.5) / (self.frequencies + 0.5))


@dataclass(frozen=True)
class Gathered:
    measures: Measures
    corpus: Corpus
    # For a cell, the one before it in its scene, by sequence. None if every cell was measured, so that order tells.
    before: dict[int, int] | None = None
    unembedded: bool = False
