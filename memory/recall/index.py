"""Keep the search index in step with cells, inside the transaction that changes them."""

from collections.abc import Sequence

from memory.models import Cell, Passage, WaitingPassage
from memory.recall import vectors
from memory.recall.passages import passages, text_digest
from memory.recall.tokens import term_id, terms
from memory.recall.vectors import Embedded


def add(cells: Sequence[Cell], embedded: Embedded) -> None:
    rows = Passage.objects.bulk_create(
        Passage(
            cell_id=cell.id,
            since_version=cell.version,
            start=start,
            end=end,
            digest=text_digest(cell.content[start:end]),
            terms=sorted(map(term_id, terms(cell.content[start:end]))),
        )
        for cell in cells
        for start, end in passages(cell.content)
    )
    vectors.save(embedded, {row.digest for row in rows})
    WaitingPassage.objects.bulk_create(WaitingPassage(passage=row) for row in rows if row.digest not in embedded)


def replace(cell: Cell, embedded: Embedded | None) -> None:
    """The old passages stay, for recall as of an earlier time."""
    cell.passages.filter(until_version=None).update(until_version=cell.version)
    add([cell], embedded or Embedded())
