"""Fit the judge's weights: a logistic regression over its features and the NLI model's state."""

import shelve
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from bench.training.setup import DATA, HOME, load_models, rows, save

load_models()

from memory.inference import fingerprints  # noqa: E402
from memory.inference.catalog import JUDGE, JUDGE_EMBEDDER  # noqa: E402
from memory.inference.loading import embedder  # noqa: E402
from memory.judge import comparison, reading, stance, weighing, wording  # noqa: E402
from memory.recall.tokens import terms  # noqa: E402
from memory.rules import holds, nomination  # noqa: E402

FOLDS = 4
STATE_SCALE = 0.05  # The state has many more numbers than the features, so it is held back harder.


@dataclass(frozen=True)
class Example:
    source: str
    label: str
    texts: tuple[str, str]
    group: str  # A group stays within one fold.


def examples() -> list[Example]:
    files = ("rules", "facts", "minimal")
    found = [Example(name, label, (a, b), a) for name in files for label, _, a, b in rows(DATA / f"{name}.tsv")]
    for path in sorted((DATA / "books").glob("*.tsv")):
        book = rows(path)
        found += [Example("planted", "conflict", (line[0], line[1]), path.stem) for line in book if line[1:]]
        found += [Example("books", "compatible", pair, path.stem) for pair in met_in_turn([line[0] for line in book])]
    return found


def met_in_turn(book: list[str]) -> Iterator[tuple[str, str]]:
    """The pairs that the judge would be asked about, if the rules were written one by one."""
    vectors = embedder(JUDGE_EMBEDDER).embed(book)
    profiles = [
        nomination.Profile(vector[None], frozenset(terms(rule)), False)
        for rule, vector in zip(book, vectors, strict=True)
    ]
    for i in range(1, len(book)):
        nearest = np.argsort(-nomination.closeness(profiles[i], profiles[:i]))[: holds.JUDGED_AT_ONCE]
        yield from ((book[i], book[j]) for j in nearest if vectors[i] @ vectors[j] >= comparison.RELATED)


def readings(pairs: list[tuple[str, str]], cache: Path) -> list[reading.Reading]:
    keys = ["\t".join(map(stance.restated, reading.prepared(*pair))) for pair in pairs]
    with shelve.open(str(cache)) as kept:
        if missing := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in kept}:
            a, b = (embedder(JUDGE_EMBEDDER).embed(texts) for texts in zip(*missing.values(), strict=True))
            kept.update(zip(missing, reading.read(list(missing.values()), (a * b).sum(axis=1)), strict=True))
        found = [kept[key] for key in keys]
    return [
        reading.Reading(each.features | wording.features(*reading.prepared(*pair)), each.state)
        for each, pair in zip(found, pairs, strict=True)
    ]


def fit(data: list[Example], inputs: Any) -> Any:
    model, labels = LogisticRegression(C=3, max_iter=500), np.array([each.label for each in data])
    folds = PredefinedSplit([zlib.crc32(each.group.encode()) % FOLDS for each in data])
    chance = cross_val_predict(model, inputs, labels, cv=folds, method="predict_proba")[:, 1]
    flagged = [each for each, score in zip(data, chance, strict=True) if score > comparison.THRESHOLD]
    counts, totals = (Counter((each.source, each.label == "conflict") for each in some) for some in (flagged, data))
    for (source, conflict), total in totals.items():
        print(f"  {source}, {'found' if conflict else 'flagged wrongly'}: {counts[source, conflict] / total:.1%}")
    held, rules = ({each.texts[0] for each in some if each.source == "books"} for some in (flagged, data))
    print(f"  books, rules held: {len(held) / len(rules):.1%}")
    for low, high in pairwise([0, 0.1, 0.5, 0.9, 1]):
        among = (low < chance) & (chance <= high)
        print(f"  scores from {low} to {high}: {(labels[among] == 'conflict').mean():.1%} are conflicts")
    return model.fit(inputs, labels)


@click.command(help=__doc__)
@click.option(
    "--cache",
    type=click.Path(path_type=Path),
    default=Path(HOME.name, "readings"),
    help="Keep NLI's results in this file.",
)
def main(cache: Path) -> None:
    data = examples()
    read = readings([each.texts for each in data], cache)
    names = sorted(read[0].features)
    features, states = (
        np.array([[each.features[name] for name in names] for each in read]),
        np.array([each.state for each in read]),
    )
    mean, scale = states.mean(axis=0), STATE_SCALE / states.std(axis=0)
    weights: dict[str, Any] = {"fingerprint": fingerprints.fingerprint(JUDGE, weighing.states)}
    for head, inputs in [("without_state", features), ("with_state", np.hstack([features, (states - mean) * scale]))]:
        print(f"{head}, cross-validated over {len(data):,} pairs")
        model = fit(data, inputs)
        assert tuple(model.classes_) == weighing.VERDICTS
        weights[head] = {
            "features": dict(zip(names, model.coef_.T.tolist(), strict=False)),
            "bias": model.intercept_.tolist(),
        }
    on_state = model.coef_[:, len(names) :] * scale
    weights["with_state"] |= {"state": on_state.tolist(), "bias": (model.intercept_ - on_state @ mean).tolist()}
    save(weighing.WEIGHTS, weights)


if __name__ == "__main__":
    main()
