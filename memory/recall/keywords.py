"""BM25 over a large scope, at a cost that does not grow with it.

A rare term's passages are all read. A common term would bring too many, so it is looked up together with others, and
its frequency is taken from a sample.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, combinations

import numpy as np

from governance.sql import fetch
from memory.recall.measures import Column, Corpus
from memory.recall.passage_scores import term_counts
from memory.recall.query import Query
from memory.recall.relevance import bm25
from memory.recall.scope import OF_CELL, SAMPLE, Scope

LONGEST_LIST = 150
LATEST, LATEST_KEPT = 1000, 40
COMMON_TERMS = 6
MOST_GROUPS = 8

Group = tuple[int, ...]  # Terms, by their places in the query.


def nominate(scope: Scope, query: Query, count: int, cells: float) -> tuple[Corpus, dict[int, float]]:
    """The corpus, and the scores of the best passages by id."""
    corpus, seen = _sampled(scope, query, cells)
    longest = max(LONGEST_LIST, count)
    # One sighting in the sample may be chance.
    maybe_rare = [(i,) for i, often in enumerate(seen) if often < 2 or corpus.frequencies[i] <= longest]
    rows = _postings(scope, query, maybe_rare, longest)
    complete = set()
    for place, [term] in enumerate(maybe_rare):
        listed = int((rows[:, 0] == place).sum())
        corpus.frequencies[term] = listed if listed < longest else max(listed, corpus.frequencies[term])
        complete |= {term} if listed < longest else set()
    corpus = replace(corpus, size=corpus.frequencies.max(initial=corpus.size))
    common = [int(i) for i in np.argsort(corpus.frequencies, kind="stable") if i not in complete]
    groups = [group for group in _conjunctions(common, corpus, longest, len(rows) < count) if group not in maybe_rare]
    rows = np.concatenate([rows, _postings(scope, query, groups, longest)])
    if common:
        rows = np.concatenate([rows, _latest(scope, query)])
    rows = rows[np.unique(rows[:, 1], return_index=True)[1]]
    scores = bm25(rows[:, 3:], rows[:, 2], corpus)
    return corpus, {int(rows[i, 1]): float(scores[i]) for i in np.lexsort((-rows[:, 1], -scores))[:count]}


def _sampled(scope: Scope, query: Query, cells: float) -> tuple[Corpus, Column]:
    terms = zip(*query.spellings, strict=True)
    having = [f"count(*) FILTER (WHERE terms && ARRAY{list(ids)}::bigint[])" for ids in terms]
    [[seen_cells, passages, length, *seen]] = fetch(
        f"SELECT {', '.join(['count(DISTINCT sequence)', 'count(*)', 'avg(cardinality(terms))', *having])} FROM "
        f"(SELECT s.sequence, p.terms FROM {scope.sample()} "
        f"JOIN memory_passage p ON {OF_CELL} LIMIT {4 * SAMPLE}) sample"
    )
    scale = cells / max(seen_cells, 1)
    sightings = np.array(seen, np.float64)
    return Corpus(max(passages * scale, 1), float(length or 1), sightings * scale), sightings


def _conjunctions(common: Sequence[int], corpus: Corpus, longest: int, too_few: bool) -> list[Group]:
    """Groups of common terms, given rarest first, that few enough passages should have together."""
    common = common[:COMMON_TERMS]
    groups: list[Group] = []
    for size in range(2, len(common) + 1):
        for group in combinations(common, size):
            expected = corpus.size * np.prod(corpus.frequencies[list(group)] / corpus.size)
            if expected <= longest and not any(set(smaller) <= set(group) for smaller in groups):
                groups.append(group)
    groups = sorted(groups, key=lambda group: -corpus.rarity[list(group)].sum())[:MOST_GROUPS]
    # Terms go together more than by chance, so a list may be cut short of its best. These make sure of those.
    groups += [tuple(common[:size]) for size in range(1 if too_few else 2, len(common) + 1)]
    return list(dict.fromkeys(groups))


def _postings(scope: Scope, query: Query, groups: Sequence[Group], longest: int) -> Column:
    """For each group, passages with all its terms: the group's place, the id, the length and each term's count."""
    found = []
    if groups:
        wanted = ", ".join(
            f"({i}, '{{{','.join(str(ids[t]) for t in group)}}}'::bigint[])"
            for i, group in enumerate(groups)
            for ids in query.spellings
        )
        found = fetch(
            f"SELECT place, hit.* FROM (VALUES {wanted}) wanted (place, terms), LATERAL "
            f"(SELECT p.id, cardinality(p.terms), {', '.join(term_counts(query))} FROM memory_passage p, "
            f"LATERAL (SELECT FROM {scope.table()} WHERE {OF_CELL} LIMIT 1) visible WHERE p.terms @> wanted.terms "
            f"LIMIT {longest}) hit"
        )
    return np.array(found, np.float64).reshape(-1, 3 + len(query.words))


def _latest(scope: Scope, query: Query) -> Column:
    """Rows as `_postings` gives them. A list that is cut short has the oldest, so these are the newest."""
    found = fetch(
        f"SELECT 0, p.id, cardinality(p.terms), {', '.join(term_counts(query))} FROM "
        f"(SELECT * FROM memory_passage ORDER BY id DESC LIMIT {LATEST}) p, "
        f"LATERAL (SELECT FROM {scope.table()} WHERE {OF_CELL} LIMIT 1) visible "
        f"WHERE p.terms && ARRAY{list(chain(*query.spellings))}::bigint[] LIMIT {LATEST_KEPT}"
    )
    return np.array(found, np.float64).reshape(-1, 3 + len(query.words))
