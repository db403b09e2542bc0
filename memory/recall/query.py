"""What a query asks for: its terms, the times that it names, and its meaning."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from memory.domain.dates import Period, periods_in
from memory.domain.search_terms import as_speaker, term_hashers, terms
from memory.inference.calibration import Baseline
from memory.inference.embedder import Embedder
from memory.inference.errors import ModelUnavailable
from memory.inference.runtime import Matrix
from openmemo.rules.words import TOKEN, plain

EMBEDDING = ThreadPoolExecutor(8, "query")  # The model runs while the database is read.
MOST_TERMS = 48
CHARACTERS_READ = 4000
CHARACTERS_EMBEDDED = 1000
# Words that ask about memory itself. "What did we discuss yesterday?" is about yesterday, and nothing else.
ASKING = frozenset(
    terms(
        "happen discuss talk say said tell told mention decide learn learned note remember recall know work done "
        "go went anything everything memory show list find can please "
        "что было случилось мы говорили обсуждали решили о чём o que aconteceu houve qué pasó ist passiert haben wir"
    )
)


@dataclass(frozen=True)
class Meaning:
    model: Embedder
    vector: Matrix
    baseline: Baseline

    @classmethod
    def of(cls, text: str, model: Embedder) -> "Meaning | None":
        try:
            return cls(model, model.queries([text])[0], model.baseline)
        except ModelUnavailable:
            return None

    def toward(self, centring: float) -> Matrix:
        """The vector, less that share of what all queries have in common."""
        return self.vector - centring * self.baseline.query

    def unrelated(self, centring: float) -> float:
        """Its cosine with a passage that has nothing to do with it."""
        return float(self.toward(centring) @ self.baseline.passage)


@dataclass(frozen=True)
class Query:
    text: str
    words: dict[str, str]  # Each term, and the word that it came from.
    periods: list[Period]
    model: Embedder | None = None
    embedding: "Future[Meaning | None] | None" = None
    prefer_scene: str = ""
    patience: float | None = None
    least_evidence: float = 1  # As `Relevance.evidence` has it.

    @classmethod
    def read(cls, text: str, now: datetime, model: Embedder | None = None, prefer_scene: str = "") -> "Query":
        text, short = _both_ends(text, CHARACTERS_READ), _both_ends(text, CHARACTERS_EMBEDDED)
        embedding = EMBEDDING.submit(copy_context().run, Meaning.of, short, model) if model else None
        words: dict[str, str] = {}
        for token in TOKEN.finditer(plain(text)):
            for place, term in enumerate(terms(token[0], query=True)):
                words.setdefault(term, term if place or token["unspaced"] else token[0])
        kept = list(words) if len(words) <= MOST_TERMS else [*words][: MOST_TERMS // 2] + [*words][-MOST_TERMS // 2 :]
        words = {term: words[term] for term in kept}
        return cls(short, words, periods_in(text, now), model, embedding, prefer_scene.strip())

    @cached_property
    def meaning(self) -> Meaning | None:
        """The query's vector, or None if the model does not give it within `patience` seconds."""
        try:
            return self.embedding.result(self.patience) if self.embedding else None
        except TimeoutError:
            return None

    @cached_property
    def spellings(self) -> list[list[int]]:
        """The terms' ids as plain cells have them, and then as those under each encryption key do."""
        return [list(map(spell, self.words)) for spell in term_hashers()]

    @property
    def speakers(self) -> list[int]:
        """The ids of the terms that a passage has if it is spoken by someone whom the query names."""
        names = [as_speaker(word) for word in self.words.values()]
        return [spell(name) for spell in term_hashers() for name in names]

    @property
    def topical(self) -> list[bool]:
        """For each term, whether it says what the query is about."""
        dated = {term for period in self.periods for term in terms(period.words, query=True)}
        found = [term not in dated and term not in ASKING for term in self.words]
        return found if any(found) or self.periods else [True] * len(found)


def _both_ends(text: str, limit: int) -> str:
    """A long task says what it wants at its start or at its end, with pasted matter between."""
    return text if len(text) <= limit else f"{text[: limit // 2]} {text[-limit // 2 + 1 :]}"
