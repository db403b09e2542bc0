"""Why a cell ranked where it did, in words."""

import math

from governance.constitution import Constitution
from memory.models import Cell
from memory.recall.measures import Measures
from memory.recall.query import Query
from memory.recall.ranking import Ranked
from memory.recall.relevance import Relevance, closeness_in_time

WORTH_SAYING = 0.05
WORDS_NAMED = 8


def why(
    cell: Cell, ranked: Ranked, found: Measures, relevance: Relevance, query: Query, policy: Constitution
) -> list[str]:
    row, reasons = ranked.row, []
    if words := [word for word, count in zip(query.words.values(), found.counts[row], strict=True) if count]:
        reasons.append(f"keywords {relevance.keywords[row]:.2f}: {', '.join(words[:WORDS_NAMED])}")
    if not math.isnan(found.cosine[row]) and relevance.meaning[row] >= WORTH_SAYING:
        reasons.append(f"meaning {relevance.meaning[row]:.2f}")
    if (date := relevance.date[row]) >= WORTH_SAYING:
        period = max(query.periods, key=lambda period: closeness_in_time(found.observed[[row]], [period])[0])
        reasons.append(f"date {date:.2f}: observed {cell.observed_at:%Y-%m-%d}, for “{period.words}”")
    if found.by_speaker[row]:
        reasons.append("speaker: named in the query")
    if cell.scene and (ranked.lift >= WORTH_SAYING or not reasons):
        reasons.append(f"scene: beside other matches in {cell.scene.name}")
    names = {"type": cell.cell_type, "scene": "preferred scene", "recency": "recent", "confidence": "confident"}
    names["importance"] = "important"
    gains = {names[name]: getattr(policy.recall, f"{name}_nudge") * share for name, share in ranked.nudges.items()}
    if nudges := [f"{name} +{gain:.0%}" for name, gain in gains.items() if gain >= 0.005]:
        reasons.append(f"nudges: {', '.join(nudges)}")
    return reasons
