"""Rows as a CSV file that a spreadsheet opens as text."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from django.http import StreamingHttpResponse

from governance.secret_detection import masked


def csv_response(name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> StreamingHttpResponse:
    def lines() -> Iterator[str]:
        yield "\ufeff" + _line(columns)  # Excel needs the mark to read UTF-8.
        yield from map(_line, rows)

    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(lines(), content_type="text/csv; charset=utf-8", headers=headers)


def _line(values: Sequence[object]) -> str:
    csv.writer(written := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(map(_as_text, values))
    return written.getvalue()


def _as_text(value: object) -> str:
    """A spreadsheet would run a cell that begins as a formula does, even after blanks."""
    text = "" if value is None else masked(str(value))
    return f"'{text}" if text[:1] in ("\t", "\r", "\n") or text.lstrip()[:1] in tuple("=+-@＝＋－＠") else text
