"""How well each passage answers a query by itself, and whether it has anything to do with it. No database."""

import math
from dataclasses import dataclass

import numpy as np

from governance.constitution import Recall
from memory.domain.dates import Period, occurrences
from memory.recall.measures import Column, Corpus, Measures
from memory.recall.query import Query

K1, B = 1.2, 0.5
RRF_K = 60
# Shares of the most that BM25 could give. At the first, keywords are a sound lead; at the second, a full match.
SOUND_LEAD, FULL_MATCH = 0.3, 0.5
BACKGROUND_RANK = 150  # The cosine at this rank counts as nothing.
CLEAR_LEAD = 3  # Standard deviations by which the best cosine must lead that, to count in full.
DATE_WEIGHT = 0.5
# Half-lives outside a period, in days. Things are noted after they happen, and seldom before.
DAYS_BEFORE, DAYS_AFTER = 1, 7
TERMS_THAT_SUFFICE = 4


@dataclass(frozen=True)
class Relevance:
    """One row for each passage."""

    keywords: Column  # These three are from 0 to 1.
    meaning: Column
    date: Column
    fused: Column
    evidence: Column  # From 1 up, it is related beyond chance.


def relevance(found: Measures, corpus: Corpus, query: Query, policy: Recall) -> Relevance:
    score = bm25(found.counts, found.length, corpus)
    keywords = score / max(score.max(), FULL_MATCH * corpus.rarity.sum(), 1e-9)
    date = closeness_in_time(found.observed, query.periods)
    meaning = _closeness_in_meaning(found, query, centring(score, corpus))
    meaning = np.where(np.isnan(meaning), keywords, meaning)  # No vector is no reason to rank lower.
    parts = [(policy.keyword_weight, keywords), (1 - policy.keyword_weight, meaning), (DATE_WEIGHT, date)]
    fused = sum(weight * (_reciprocal_rank(part) if policy.fusion == "rrf" else part) for weight, part in parts)
    return Relevance(keywords, meaning, date, np.asarray(fused), _evidence(found, corpus, query, date))


def bm25(counts: Column, length: Column, corpus: Corpus) -> Column:
    return term_weights(counts, length[:, None], corpus) @ corpus.rarity


def term_weights(counts: Column, length: Column, corpus: Corpus) -> Column:
    return counts * (K1 + 1) / (counts + K1 * (1 - B + B * length / max(corpus.mean_length, 1)))


def centring(bm25_scores: Column, corpus: Corpus) -> float:
    """Vague passages are near every query. The less keywords have to offer, the more that is corrected for."""
    return 1 - min(1.0, bm25_scores.max(initial=0) / max(SOUND_LEAD * corpus.rarity.sum(), 1e-9))


def _closeness_in_meaning(found: Measures, query: Query, centring: float) -> Column:
    cosine = found.cosine - centring * found.commonness
    known = np.sort(cosine[~np.isnan(cosine)])[::-1]
    if not (query.meaning and len(known)):
        return cosine
    floor = max([query.meaning.unrelated(centring), *known[BACKGROUND_RANK - 1 : BACKGROUND_RANK]])
    return np.maximum(cosine - floor, 0) / max(known[0] - floor, CLEAR_LEAD * query.meaning.baseline.spread)


def closeness_in_time(observed: Column, periods: list[Period]) -> Column:
    closeness = np.zeros(len(observed))
    for start, end in (span for period in periods for span in occurrences(period)):
        halvings = np.maximum(np.maximum((start - observed) / DAYS_BEFORE, (observed - end) / DAYS_AFTER), 0) / 86400
        closeness = np.maximum(closeness, 0.5 ** np.minimum(halvings, 60))
    return np.where(closeness > 0.01, closeness, 0)


def _reciprocal_rank(scores: Column) -> Column:
    better = np.searchsorted(np.sort(-scores), -scores)  # Equal scores share a rank.
    return np.where(scores > 0, (RRF_K + 1) / (RRF_K + 1 + better), 0)


def _evidence(found: Measures, corpus: Corpus, query: Query, date: Column) -> Column:
    """On a scale that does not depend on the other results, so that an unrelated query finds nothing."""
    topical = np.array(query.topical, bool)
    if query.periods and not topical.any():
        return np.maximum(date, found.counts.all(axis=1))
    # Smoothed, or in a store of three cells every word that is there at all would seem common.
    rarity = np.log((corpus.size + 20) / np.maximum(corpus.frequencies, 1))[topical] + 0.1
    matched = found.counts[:, topical] > 0
    share = matched @ rarity / max(np.sort(rarity)[-TERMS_THAT_SUFFICE:].sum(), 1e-9)
    meaning = np.full(len(found), np.nan)
    if query.meaning:
        deviations = (found.cosine - found.commonness - query.meaning.unrelated(1)) / query.meaning.baseline.spread
        # The more passages there are, the further the best of them strays by chance.
        meaning = np.maximum(deviations, 0) / min(max(2 + 0.43 * math.log(corpus.size / 40), 1.5), 4)
    return 2 * share + np.where(np.isnan(meaning), matched.any(axis=1), meaning) + date / 2
