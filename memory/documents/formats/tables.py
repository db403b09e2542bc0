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
    delimiter = declared[1] if declared else max(";\t,|", key=lambda mark: _regularity(text[:200_000], mark))
    # Tab-separated files seldom quote, so a quote there may be only a quote.
    if (row := _row_with_stray_quote(text, delimiter)) and delimiter != "\t":
        raise Unreadable(f'A quote in row {row} is not closed where its cell ends. Inside quotes, write one as "".')
    if rows := list(_rows_in(text, delimiter, quoted=not row)):
        start = _header_among(rows)
        content.add("\n".join(" ".join(filter(None, cells)) for _, cells in rows[:start]))
        content.add_table(rows[start][1], rows[start + 1 :])
    return content


def _rows_in(text: str, delimiter: str, *, quoted: bool) -> Iterator[Row]:
    """Those that are not empty, numbered as a spreadsheet shows them."""
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    for number, row in enumerate(reader, 1):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows it cuts into the same number of cells, and that number."""
    widths = Counter(map(len, islice(csv.reader(io.StringIO(text), delimiter=delimiter), SAMPLE)))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, int(delimiter == ",")))


def _row_with_stray_quote(text: str, delimiter: str) -> int:
    count, source = 0, io.StringIO(re.sub('" +', '"', text))
    try:
        for _ in csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True):
            count += 1
    except csv.Error:
        return count + 1
    return 0


def _header_among(rows: list[Row]) -> int:
    """The first that is as wide as most. Some of its columns may have no name."""
    filled = Counter(sum(map(bool, cells)) for _, cells in rows[:SAMPLE])
    usual = max(filled, key=lambda width: (width > 1 or len(filled) == 1, filled[width], width))
    full = (i for i, (_, c) in enumerate(rows[:MOST_TITLE_ROWS]) if len(c) >= usual and 2 * sum(map(bool, c)) >= usual)
    return next(full, 0)
