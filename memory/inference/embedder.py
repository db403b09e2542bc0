import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from memory.inference import calibration
from memory.inference.runtime import Matrix

E5_PROMPTS = {"query": "query: ", "document": "passage: "}
NOMIC_PROMPTS = {"query": "search_query: ", "document": "search_document: "}


class Embedder:
    """Turns texts into vectors of length one. `identity` must change whenever the results of `run` would."""

    def __init__(
        self,
        run: Callable[[Sequence[str]], Matrix],
        *,
        name: str,
        identity: str,
        dimensions: int,
        prompts: Mapping[str, str] | None = None,
    ) -> None:
        self.run, self.name, self.dimensions = run, name, dimensions
        if not prompts and re.search(r"nomic-embed-text", name, re.IGNORECASE):
            prompts, identity = NOMIC_PROMPTS, f"{identity} prompted"  # Apart from what release 0.1.0 stored.
        # Vectors are compared only within a space.
        self.space = zlib.crc32(f"{identity} {dimensions}".encode()) >> 1
        if not prompts:  # These models were trained with prompts that their files do not state.
            prompts = E5_PROMPTS if re.search(r"\be5\b", name, re.IGNORECASE) else {}
        self.query_prompt = prompts.get("query", "")
        self.passage_prompt = prompts.get("document") or prompts.get("passage", "")

    def queries(self, texts: Sequence[str]) -> Matrix:
        return self.embed([self.query_prompt + text for text in texts])

    def passages(self, texts: Sequence[str]) -> Matrix:
        return self.embed([self.passage_prompt + text for text in texts])

    def embed(self, texts: Sequence[str]) -> Matrix:
        vectors = self.run(texts) if texts else np.empty((0, self.dimensions), np.float32)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)

    @cached_property
    def baseline(self) -> calibration.Baseline:
        return calibration.Baseline.of(self.queries(calibration.QUERIES), self.passages(calibration.PASSAGES))
