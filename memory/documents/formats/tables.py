"""CSV, as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from memory.documents.content import MAX_BYTES, Content, Unreadable, decoded

SAMPLE = 200
MOST_TITLE_ROWS = 20
Row = tuple[int, list[str]]

csv.field_size_limit(MAX_BYTES)


def read_csv(raw: bytes) -> Content:
    text, content = decoded(raw), Content()
    if declared := re.match(r'"?sep=([^"\n])"?\n', text):
        text = text[declared.end() :]
    delimiter = declared[1] if declared else max(";\t,|", key=lambda each: regularity(text[:200_000], each))
    require_closed_quotes(text, delimiter)
    if rows := list(rows_in(text, delimiter)):
        start = header_among(rows)
        content.add("\n".join(" ".join(filter(None, cells)) for _, cells in rows[:start]))
        content.add_table(rows[start][1], rows[start + 1 :])
    return content


def rows_in(text: str, delimiter: str) -> Iterator[Row]:
    """Those that are not empty, numbered as a spreadsheet shows them."""
    for number, row in enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def regularity(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows it cuts into the same number of cells, and that number."""
    widths = Counter(map(len, islice(csv.reader(io.StringIO(text), delimiter=delimiter), SAMPLE)))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, int(delimiter == ",")))


def require_closed_quotes(text: str, delimiter: str) -> None:
    count = 0
    try:
        for _ in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True):
            count += 1
    except csv.Error as error:
        if "end of data" in str(error):  # Lesser slips read well enough.
            raise Unreadable(f"A quote that opens in row {count + 1} is never closed.") from error


def header_among(rows: list[Row]) -> int:
    """The first that is as full as most. A corner may be empty, above the names of the rows."""
    filled = Counter(sum(map(bool, cells)) for _, cells in rows[:SAMPLE])
    usual = max(filled, key=lambda width: (width > 1 or len(filled) == 1, filled[width], width))
    full = (i for i, (_, cells) in enumerate(rows[:MOST_TITLE_ROWS]) if sum(map(bool, cells[1:])) + 1 >= usual)
    return next(full, 0)
