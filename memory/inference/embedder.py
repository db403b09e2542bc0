import re
import zlib
from collections.abc import Sequence

import numpy as np

from memory.inference.runtime import Matrix, Network

E5_PROMPTS = {"query": "query: ", "document": "passage: "}


class Embedder:
    """Turns texts into vectors of length one."""

    def __init__(self, network: Network, identity: str) -> None:
        self.network = network
        self.dimensions: int = network.about["outputs"]
        # Vectors are compared only within a space.
        self.space = zlib.crc32(f"{identity} {self.dimensions}".encode()) >> 1
        prompts = network.about["prompts"]
        if not prompts and re.search(r"\be5\b", network.about["name"], re.IGNORECASE):
            prompts = E5_PROMPTS  # These models were trained with prompts that their files do not state.
        self.query_prompt = prompts.get("query", "")
        self.passage_prompt = prompts.get("document") or prompts.get("passage", "")

    def queries(self, texts: Sequence[str]) -> Matrix:
        return self.embed([self.query_prompt + text for text in texts])

    def passages(self, texts: Sequence[str]) -> Matrix:
        return self.embed([self.passage_prompt + text for text in texts])

    def embed(self, texts: Sequence[str]) -> Matrix:
        vectors = self.network.run(texts)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
