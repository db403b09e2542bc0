"""An HTTP response, whichever way it was carried."""

from typing import NamedTuple


class Answer(NamedTuple):
    status: int
    body: bytes
    retry_after: str = ""
    location: str = ""
