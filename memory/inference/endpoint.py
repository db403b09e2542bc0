"""An OpenAI-compatible API. Nothing here runs unless an operator has named one."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx
import numpy as np

from governance.retry_after import seconds_asked
from memory.inference.catalog import Role
from memory.inference.errors import ModelUnavailable, TimedOut
from memory.inference.runtime import DEADLINE, Matrix

REST_SECONDS = 15  # After a failure, so that a dead endpoint does not slow every request.
LONGEST_REST = 3600
LEAST_SECONDS = 4  # To wait for embeddings. Each text adds half a second.
TEXTS_PER_REQUEST = 32
SHORTEST_CUT = 50
WIDEST = 16_000  # pgvector's limit.


@contextmanager
def hurrying(seconds: float) -> Iterator[None]:
    """Within this, all calls to endpoints together take no longer. One that is too slow still serves other callers."""
    token = DEADLINE.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        DEADLINE.reset(token)


class Endpoint:
    def __init__(self, role: Role, url: str, key: str) -> None:
        base, _, self.query = url.partition("?")
        self.role, self.url = role, re.sub(r"(/embeddings|/chat/completions)?/*$", "", base, count=1)
        headers = {"Authorization": f"Bearer {key}"} | ({"api-key": key} if "api-version=" in self.query else {})
        self.client = httpx.Client(headers=headers if key else {})
        self.failure, self.rests_until, self.slow_until = "", 0.0, 0.0
        self.dimensions = 0  # Of the last reply.

    def post(self, route: str, seconds: float, *, may_refuse: bool = False, **body: Any) -> Any:
        """With `may_refuse`, a complaint about the input is no failure, and gives None."""
        now, deadline = time.monotonic(), DEADLINE.get()
        if now < self.rests_until:
            raise ModelUnavailable(self.failure)
        if deadline and (now >= deadline or now < self.slow_until):
            raise ModelUnavailable(self.role.problem(f"{self.url} is too slow"))
        allowed = min(seconds, deadline - now) if deadline else seconds
        address, timeout = (
            f"{self.url}/{route}?{self.query}".rstrip("?"),
            httpx.Timeout(allowed, connect=min(2, allowed)),
        )
        try:
            reply = self.client.post(address, json={"model": self.role.model, **body}, timeout=timeout)
            return reply.raise_for_status().json()
        except httpx.HTTPStatusError as error:  # Its body may quote the text or the key, so it is left out.
            hint = {
                401: ", so check its API key",
                403: ", so check its API key",
                404: f", so check {self.role.variable}",
            }
            status = error.response.status_code
            if may_refuse and status in (400, 413, 422):
                return None
            rest = seconds_asked(error.response, LONGEST_REST)
            raise self.failed(f"answered {status}{hint.get(status, '')}", rest) from None
        except httpx.HTTPError as error:
            how = f"did not answer ({type(error).__name__})"
            if isinstance(error, httpx.TimeoutException) and allowed < seconds:
                self.slow_until = time.monotonic() + REST_SECONDS
                raise ModelUnavailable(self.role.problem(f"{self.url} {how}")) from None
            failure = self.failed(how)
            raise TimedOut(*failure.args) if isinstance(error, httpx.ReadTimeout) else failure from None
        except ValueError:
            raise self.failed("did not answer with JSON") from None

    def failed(self, how: str, rest: float = 0) -> ModelUnavailable:
        self.failure = self.role.problem(f"{self.url} {how}")
        self.rests_until = time.monotonic() + (rest or REST_SECONDS)
        return ModelUnavailable(self.failure)

    def embeddings(self, texts: Sequence[str], dimensions: int | None = None) -> Matrix:
        parts = []
        for start in range(0, len(texts), TEXTS_PER_REQUEST):
            parts.append(self.some_embeddings(list(texts[start : start + TEXTS_PER_REQUEST])))
            if dimensions not in (None, self.dimensions):
                raise self.failed("now gives vectors of another size")
        return np.concatenate(parts)

    def some_embeddings(self, texts: list[str]) -> Matrix:
        can_cut = len(texts) > 1 or len(texts[0]) > SHORTEST_CUT
        seconds = LEAST_SECONDS + len(texts) / 2
        reply = self.post("embeddings", seconds, may_refuse=can_cut, input=texts, encoding_format="float")
        if reply is None and can_cut:  # Probably too long for its model. One such text must not stop the others.
            middle = len(texts) // 2
            halves = [texts[:middle], texts[middle:]] if texts[1:] else [[texts[0][: len(texts[0]) // 2]]]
            return np.concatenate([self.some_embeddings(half) for half in halves])
        try:
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
        except (AttributeError, KeyError, TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not 0 < vectors.shape[1] <= WIDEST:
            raise self.failed("did not answer with one embedding for each text")
        if not np.isfinite(vectors).all():
            raise self.failed("answered with numbers that are not finite")
        self.dimensions = vectors.shape[1]
        return vectors
