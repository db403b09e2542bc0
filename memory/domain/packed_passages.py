"""Many passages in arrays, with their terms and one bit for each dimension of their vectors. No database."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

Array = NDArray[Any]
MOST_PASSAGES = 32_768  # A row's number must fit in 16 bits.
BUCKET_SHIFT = 25  # A partition has 31 bits, so there are 64 buckets.
ANY_PROJECT = 0
ARRAY_HEADER = 20  # Bytes, in what PostgreSQL's `array_send` gives.


def bigints_in(items: bytes) -> Array:
    """Read the items that follow such a header."""
    return np.frombuffer(items, [("size", ">i4"), ("value", ">i8")])["value"].astype(np.int64)


def partition_of(private_to: UUID | None, end_user_id: UUID | None) -> int:
    """Return a number for who may read a passage. Readers who share one by chance are told apart in SQL."""
    owner, end_user = (id.int >> 96 if id else 0 for id in (private_to, end_user_id))
    return (owner ^ end_user) >> 1


def project_number(projects: Collection[str]) -> int:
    """Return a number for a cell's project, if it has just one."""
    return zlib.crc32(next(iter(projects)).encode()) if len(projects) == 1 else ANY_PROJECT


@dataclass(frozen=True, eq=False)
class PackedPassages:
    # One row for each passage.
    ids: Array
    partitions: Array
    projects: Array
    lengths: Array
    # The passages that have `terms[i]` are `rows[starts[i] : starts[i + 1]]`, so many times as `counts` says.
    terms: Array
    starts: Array
    rows: Array
    counts: Array
    # A vector is about `along * centre + scale * signs`, where each sign is 1 or -1. Without one, `along` is NaN.
    centre: Array
    along: Array
    scale: Array
    signs: Array  # 64 to a word, and a column for each passage.

    @classmethod
    def of(
        cls, ids: Sequence[int], partitions: Sequence[int], projects: Sequence[int], terms: list[Array], vectors: Array
    ) -> Self:
        """`vectors` has a row of zeros for a passage that has none."""
        lengths = np.array([len(own) for own in terms], np.int32)
        numbers = np.array(ids, np.int64), np.array(partitions, np.int32), np.array(projects, np.uint32), lengths
        return cls(*numbers, *_inverted(np.concatenate(terms), lengths), *_sketched(vectors))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**load(data))

    def to_bytes(self) -> bytes:
        return save({name: np.ascontiguousarray(array) for name, array in vars(self).items()})

    @property
    def size_in_bytes(self) -> int:
        return sum(array.nbytes for array in vars(self).values())

    @property
    def lacks_vectors(self) -> bool:
        return bool(np.isnan(self.along).any())

    def postings(self, wanted: Array) -> Iterator[tuple[int, Array, Array]]:
        """For each of these terms that is here: its place in `wanted`, the rows that have it, and how often."""
        if len(self.terms):
            places = self.terms.searchsorted(wanted).clip(max=len(self.terms) - 1)
            for i in np.flatnonzero(self.terms[places] == wanted).tolist():
                span = slice(self.starts[places[i]], self.starts[places[i] + 1])
                yield i, self.rows[span], self.counts[span]

    def rough_cosines(self, vector: Array) -> Array:
        """Estimate every passage's product with a vector from the signs of both, which takes a few nanoseconds."""
        along, rest = self._split(vector)
        differing = np.bitwise_count(self.signs ^ _words(rest[None] > 0)).sum(axis=0, dtype=np.uint16)
        agreement = (len(rest) - 2 * differing.astype(np.float32)) * (rest @ rest / max(np.abs(rest).sum(), 1e-9))
        return along * self.along + self.scale * agreement

    def cosines(self, vector: Array, rows: Array) -> Array:
        """A closer estimate for these rows, from the vector's own values."""
        along, rest = self._split(vector)
        bits = np.unpackbits(np.ascontiguousarray(self.signs[:, rows].T).view(np.uint8), axis=1, count=len(rest))
        agreement = 2 * np.einsum("ij,j", bits.astype(np.float32), rest) - rest.sum()
        return along * self.along[rows] + self.scale[rows] * agreement

    def _split(self, vector: Array) -> tuple[float, Array]:
        along = float(vector @ self.centre)
        return along, vector - along * self.centre


def _inverted(terms: Array, lengths: Array) -> tuple[Array, Array, Array, Array]:
    distinct, places = np.unique(terms, return_inverse=True)
    pairs, counts = np.unique(places * len(lengths) + np.repeat(np.arange(len(lengths)), lengths), return_counts=True)
    places, rows = np.divmod(pairs, len(lengths))
    starts = places.searchsorted(np.arange(len(distinct) + 1))
    return distinct, starts.astype(np.int32), rows.astype(np.uint16), counts.clip(max=255).astype(np.uint8)


def _sketched(vectors: Array) -> tuple[Array, Array, Array, Array]:
    """Most of a vector is what all of them share. Signs are taken of the rest, or they would be much the same."""
    total = vectors.sum(axis=0)
    centre = total / max(float(np.linalg.norm(total)), 1e-9)
    along = np.einsum("ij,j", vectors, centre)
    rest = vectors - along[:, None] * centre
    scale = np.einsum("ij,ij->i", rest, rest) / np.maximum(np.abs(rest).sum(axis=1), 1e-9)
    return centre, np.where(vectors.any(axis=1), along, np.nan), scale, _words(rest > 0)


def _words(bits: Array) -> Array:
    padded = np.zeros((len(bits), -(-bits.shape[1] // 64) * 64), bool)
    padded[:, : bits.shape[1]] = bits
    return np.ascontiguousarray(np.packbits(padded, axis=1).view(np.uint64).T)
