"""Packing passages into segments, which a recall searches in memory.

A new or changed passage is loose: recall measures it directly, so no result waits for the worker. A segment only
nominates, and what it nominates is then read through the access filter.
"""

from collections.abc import Collection
from uuid import UUID

import numpy as np
from django.db import OperationalError, transaction
from django.db.models import Q
from psycopg.errors import LockNotAvailable

from governance import schedules, tags
from governance.sql import fetch
from memory import jobs
from memory.domain.packed_passages import (
    ARRAY_HEADER,
    BUCKET_SHIFT,
    MOST_PASSAGES,
    PackedPassages,
    bigints_in,
    project_number,
)
from memory.models import Segment, VectorSpace

FEWEST_PACKED = 32
ABSORBED = 4  # A segment is merged once the new one is a quarter of its size, so a bucket has few.
# What a recall is about to embed would be loose again a moment later.
LOOSE = "NOT e.packed AND NOT EXISTS (SELECT FROM memory_waitingpassage WHERE passage_id = e.passage_id AND awaited)"

Stamps = dict[int, str]  # For each entry, the transaction that last wrote it.


def loosen(passage_ids: Collection[int]) -> None:
    """Have these passages packed again. Loose ones are written too, so that a packing under way starts afresh."""
    fetch("UPDATE memory_indexentry SET packed = false WHERE passage_id = ANY(%s)", [list(passage_ids)])


def move(cell_id: UUID, partition: int) -> None:
    fetch(
        "UPDATE memory_indexentry SET packed = false, partition = %s "
        "WHERE passage_id = ANY(ARRAY(SELECT id FROM memory_passage WHERE cell_id = %s))",
        [partition, cell_id],
    )


def purge(cell_ids: Collection[UUID]) -> None:
    """Empty the segments that hold these cells' terms and vectors. The worker packs their other passages again."""
    held_in = fetch(
        "UPDATE memory_indexentry SET packed = false "
        "WHERE passage_id = ANY(ARRAY(SELECT id FROM memory_passage WHERE cell_id = ANY(%s))) RETURNING segment_id",
        [list(cell_ids)],
    )
    if Segment.objects.filter(pk__in={segment for [segment] in held_in}, data__isnull=False).update(data=None):
        transaction.on_commit(lambda: schedules.wake(jobs.PACK))


def pack() -> int:
    """Replace a few segments, or add one, and return how much was done. Safe to kill, and to run on two workers."""
    space = VectorSpace.objects.order_by("-adopted_at").values_list("pk", flat=True).first() or 0
    if segment := Segment.objects.defer("data").filter(Q(data=None) | ~Q(space=space)).first():
        return _replace(segment.bucket, space, [segment.id], _members([segment.id]))
    for [bucket] in fetch(
        f"SELECT partition >> {BUCKET_SHIFT} FROM memory_indexentry e WHERE {LOOSE} "
        f"GROUP BY 1 HAVING count(*) >= {FEWEST_PACKED} ORDER BY count(*) DESC"
    ):
        if done := _pack_loose(bucket, space):
            return done
    return 0


def _pack_loose(bucket: int, space: int) -> int:
    loose = fetch(
        f"SELECT passage_id, xmin::text, segment_id FROM memory_indexentry e WHERE {LOOSE} AND partition BETWEEN "
        f"{bucket << BUCKET_SHIFT} AND {(bucket + 1 << BUCKET_SHIFT) - 1} LIMIT {MOST_PASSAGES}"
    )
    # A passage is in one segment at most, or an erasure could not find every copy. So it leaves its old one first.
    if stale := Segment.objects.defer("data").filter(pk__in={segment for _, _, segment in loose}).first():
        return _replace(stale.bucket, space, [stale.id], _members([stale.id]))
    absorbed, total = [], len(loose)
    for segment, size in Segment.objects.filter(bucket=bucket).order_by("size").values_list("pk", "size"):
        if size <= ABSORBED * total and total + size <= MOST_PASSAGES:
            absorbed.append(segment)
            total += size
    return _replace(bucket, space, absorbed, {passage: stamp for passage, stamp, _ in loose} | _members(absorbed))


def _members(segment_ids: list[UUID]) -> Stamps:
    return dict(fetch("SELECT passage_id, xmin::text FROM memory_indexentry WHERE segment_id = ANY(%s)", [segment_ids]))


def _replace(bucket: int, space: int, old: list[UUID], stamps: Stamps) -> int:
    """Put one segment of these passages in the place of the old ones. It gives way to any writer, and returns 0."""
    packed = _packed(bucket, space, list(stamps))
    new = packed and Segment(bucket=bucket, space=space, size=len(packed.ids), data=packed.to_bytes())
    try:
        with transaction.atomic():
            fetch("SET LOCAL lock_timeout = '100ms'")
            [[unchanged]] = fetch(
                "WITH changed AS (UPDATE memory_indexentry e SET packed = partition >> %(shift)s = %(bucket)s, "
                "segment_id = CASE WHEN partition >> %(shift)s = %(bucket)s THEN %(new)s::uuid END "
                "FROM unnest(%(ids)b::bigint[], %(stamps)b::text[]) seen (id, stamp) "
                "WHERE e.passage_id = seen.id AND e.xmin::text = seen.stamp RETURNING 1) SELECT count(*) FROM changed",
                {
                    "shift": BUCKET_SHIFT,
                    "bucket": bucket,
                    "new": new and new.id,
                    "ids": list(stamps),
                    "stamps": list(stamps.values()),
                },
            )
            deleted = fetch("DELETE FROM memory_segment WHERE id = ANY(%s) RETURNING id", [old])
            if unchanged < len(stamps) or len(deleted) < len(old):
                transaction.set_rollback(True)
                return 0
            if new:
                new.save(force_insert=True)
    except OperationalError as error:
        if isinstance(error.__cause__, LockNotAvailable):
            return 0
        raise
    return len(stamps) or len(old)


def _packed(bucket: int, space: int, passage_ids: list[int]) -> PackedPassages | None:
    """Those of the passages that are still in this bucket."""
    rows = fetch(
        "SELECT p.id, e.partition, (SELECT tags FROM memory_cell WHERE id = p.cell_id), array_send(p.terms), "
        "(SELECT halfvec_send(embedding) FROM memory_vector WHERE digest = p.digest AND space = %s) "
        "FROM memory_indexentry e JOIN memory_passage p ON p.id = e.passage_id "
        "WHERE e.passage_id = ANY(%b) AND e.partition >> %s = %s ORDER BY p.id",
        [space, passage_ids, BUCKET_SHIFT, bucket],
        binary=True,
    )
    if not rows:
        return None
    ids, partitions, tagged, terms, embeddings = zip(*rows, strict=True)
    width = max(len(embedding or b"") for embedding in embeddings) or 4
    halves = np.frombuffer(b"".join(embedding or bytes(width) for embedding in embeddings), ">f2")
    return PackedPassages.of(
        ids,
        partitions,
        [project_number(tags.values(own, "project")) for own in tagged],
        [bigints_in(array[ARRAY_HEADER:]) for array in terms],
        halves.reshape(len(ids), -1)[:, 2:].astype(np.float32),
    )
