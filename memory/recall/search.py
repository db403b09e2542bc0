"""Recall, from a query to ranked cells."""

from dataclasses import replace

from django.utils import timezone

from governance import constitution
from governance.constitution import Constitution
from memory.inference.catalog import EMBEDDER
from memory.inference.embedder import Embedder
from memory.inference.errors import ModelUnavailable
from memory.inference.loading import embedder
from memory.recall.candidates import gather
from memory.recall.catch_up import catch_up
from memory.recall.document_heads import as_passages
from memory.recall.explanations import why
from memory.recall.hits import Found, Hit
from memory.recall.query import Query
from memory.recall.ranking import rank
from memory.recall.relevance import relevance
from memory.recall.reranking import RERANKED, reranked
from memory.recall.scope import Scope

LEAST_WAIT = 1.5  # Seconds, for the query's own vector.
NO_EMBEDDER = "The embedding model is unavailable, so this ranks by keywords alone."
UNEMBEDDED = "Some entries wait to be embedded, and only keywords find those."
NO_RERANKER = "The reranker is unavailable, so this is the first ranking."


def search(
    scope: Scope,
    text: str,
    top_k: int,
    *,
    prefer_scene: str = "",
    rerank: bool = False,
    policy: Constitution | None = None,
    patience: float = 15,
    least_evidence: float = 1,
) -> Found:
    """Rank the scope's cells for a text. `patience` is how many seconds to spend embedding what was just written."""
    query = Query.read(text, scope.moment or timezone.now(), _embedder_if_any(), prefer_scene)
    query = replace(query, patience=max(patience, LEAST_WAIT), least_evidence=least_evidence)
    if query.model and not (EMBEDDER.is_remote and patience < LEAST_WAIT):  # An endpoint cannot be hurried.
        catch_up(scope, query.model, patience)
    wanted, policy = max(top_k, RERANKED) if rerank else top_k, policy or constitution.current()
    found = _first_ranking(scope, query, wanted, policy)
    if len(hits := as_passages(scope, found.hits)) < len(found.hits) == wanted:  # Others take the heads' places.
        hits = as_passages(scope, _first_ranking(scope, query, 2 * wanted, policy).hits)[:wanted]
    found = replace(found, hits=hits)
    if not rerank:
        return found
    try:
        return replace(found, hits=reranked(query.text, found.hits)[:top_k])
    except ModelUnavailable:
        return Found(found.hits[:top_k], [*found.degradations, NO_RERANKER])


def _embedder_if_any() -> Embedder | None:
    try:
        return embedder()
    except ModelUnavailable:
        return None


def _first_ranking(scope: Scope, query: Query, top_k: int, policy: Constitution) -> Found:
    gathered = gather(scope, query, policy, top_k)
    degradations = [] if query.meaning else [NO_EMBEDDER]
    if not gathered:
        return Found([], degradations)
    found = gathered.measures
    scores = relevance(found, gathered.corpus, query, policy.recall)
    ranked = {
        int(found.sequence[result.row]): result
        for result in rank(gathered, scores, policy, top_k, query.least_evidence)
    }
    cells = scope.cells_at({sequence: int(found.version[result.row]) for sequence, result in ranked.items()})
    hits = []
    for sequence, result in ranked.items():
        if cell := cells.get(sequence):
            # If it was edited a moment ago, the passage that matched may be elsewhere.
            is_current = cell.version == found.version[result.row]
            span = (int(found.start[result.row]), int(found.end[result.row])) if is_current else None
            hits.append(Hit(cell, result.score, why(cell, result, found, scores, query, policy), span, query.words))
    return Found(hits, degradations or ([UNEMBEDDED] if gathered.unembedded else []))
