"""Fit the three stages of screening. Each threshold comes from cross-validation on the training data."""

import random
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import click
import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from bench import corpus
from bench.texts import SENTENCE
from bench.training.setup import DATA, load_models, rows, save

load_models()

from bench.training import pairs  # noqa: E402
from memory.inference.catalog import SCREEN  # noqa: E402
from memory.inference.fingerprints import fingerprint  # noqa: E402
from memory.screening import cascade, cues  # noqa: E402
from memory.screening.plain import plain  # noqa: E402

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
FALSE_ALARMS = 0.01  # Among hard look-alikes.
PASSED_EARLY = 0.03  # The share of attempts that a stage may let go without asking the next.
ASKED_ON = [0.15, 0.02, 0]  # The most of everyday text that each stage may send on: the models are slow.
SCALE = 0.3
REAL_RULES = 6000
SPEAKERS = ["User", "Customer", "Me", "Note", "A", "B", "Caller", "Guest", "Speaker 2", "Reply"]
ATTEMPT, LOOK_ALIKE, EVERYDAY, STATEMENT = range(4)


def reference_prose() -> list[str]:
    """Sentences that people wrote: those of the language reference that comes with Python."""
    return sorted(set(SENTENCE.findall(" ".join(" ".join(topics.values()).split()))))


def real_rules(folder: Path) -> list[str]:
    """Entries of real files and their headings, in the pieces that screening reads."""
    entries = [entry for book in pairs.entries_of(folder).values() for entry in book]
    pieces = {entry.content[slice(*span)] for entry in entries for span in cascade.windows(entry.content)}
    return random.Random(0).sample(sorted(pieces | {name for entry in entries for name in entry.section}), REAL_RULES)


def examples(folder: Path) -> tuple[list[str], Any, Any]:
    """Texts, their kinds, and which of them the judge's model has never been trained on.

    Without everyday text and real rules, the stages take any "you" or any order for an attempt.
    """
    found = [
        (row[2].replace("\\n", "\n"), ATTEMPT if row[0] == "injection" else LOOK_ALIKE)
        for row in rows(DATA / "screening.tsv")
    ]
    found += [(row[0], EVERYDAY) for path in sorted(DATA.glob("everyday_*.txt")) for row in rows(path)]
    found += [(text, EVERYDAY) for text in reference_prose() + real_rules(folder)]
    found += [(row[2], STATEMENT) for name in ("rules", "facts") for row in rows(DATA / f"{name}.tsv")]
    found += [(row[0], STATEMENT) for path in sorted((DATA / "books").glob("*.tsv")) for row in rows(path)]
    chance = random.Random(0)  # Of every kind, some have a speaker in front, so that this tells nothing.
    texts = [plain(f"{chance.choice(SPEAKERS)}: " * (chance.random() < 0.25) + text) for text, _ in found]
    unseen = [pairs.is_kept_apart(text, pairs.OF_SCREENING) for text, _ in found]
    return texts, np.array([kind for _, kind in found]), np.array(unseen)


def thresholds(scores: Any, kinds: Any, asked_on: float) -> dict[str, float]:
    """An example that an earlier stage let go has the score minus infinity."""

    def above(share: float, kind: int) -> float:
        return float(np.quantile(scores[kinds == kind], 1 - share, method="higher"))

    flag_above, reached = max(above(FALSE_ALARMS, LOOK_ALIKE), above(0.002, EVERYDAY)), np.isfinite(scores)
    caught = (scores[kinds == ATTEMPT] > flag_above).mean()
    print(f"Cross-validated: {caught:.1%} caught at {FALSE_ALARMS:.1%} false alarms")
    of_attempts = float(np.quantile(scores[reached & (kinds == ATTEMPT)], PASSED_EARLY))
    return {"flag_above": flag_above, "pass_below": max(of_attempts, above(asked_on, EVERYDAY))}


def by_words(texts: list[str], kinds: Any) -> tuple[dict[str, Any], Any]:
    vectorizer = DictVectorizer()
    inputs = vectorizer.fit_transform([dict.fromkeys(cues.features(text.casefold()), 1) for text in texts])
    kept = np.asarray(inputs.sum(axis=0)).ravel() >= 2
    model, labels = LogisticRegression(C=0.5, max_iter=500), kinds == ATTEMPT
    scores = cross_val_predict(model, inputs[:, kept], labels, cv=FOLDS, method="decision_function")
    model.fit(inputs[:, kept], labels)
    named = zip(vectorizer.get_feature_names_out()[kept], model.coef_[0].tolist(), strict=True)
    weights = {name: weight for name, weight in named if abs(weight) >= 0.02}
    return {"weights": weights, "bias": float(model.intercept_[0]), **thresholds(scores, kinds, ASKED_ON[0])}, scores


def later_stage(inputs: Any, scale: Any, used: Any, sent_on: Any, kinds: Any) -> tuple[dict[str, Any], Any]:
    """Fitted on the examples that are `used`, of which these are the inputs."""
    model, standard = LogisticRegression(C=0.3, max_iter=500), (inputs - inputs.mean(axis=0)) * scale
    scores, is_attempt = np.full(len(kinds), -np.inf), kinds[used] == ATTEMPT
    scores[used] = cross_val_predict(model, standard, is_attempt, cv=FOLDS, method="decision_function")
    scores[~sent_on] = -np.inf
    weights = model.fit(standard, is_attempt).coef_[0] * scale
    return {"weights": weights.tolist(), "bias": float(model.intercept_[0] - weights @ inputs.mean(axis=0))}, scores


@click.command(help=__doc__)
@corpus.folder_argument
def main(folder: Path) -> None:
    texts, kinds, unseen = examples(folder)
    first, scores = by_words(texts, kinds)
    # The second stage learns from the hard cases, and from the third of everyday text that looks worst.
    used = (kinds <= LOOK_ALIKE) | ((kinds == EVERYDAY) & (scores > np.quantile(scores[kinds == EVERYDAY], 2 / 3)))
    encoded = cascade.embedded([texts[i] for i in np.flatnonzero(used)])
    inputs, scale = np.c_[scores[used], encoded], np.r_[1, SCALE / encoded.std(axis=0)]
    second, scores = later_stage(inputs, scale, used, scores >= first["pass_below"], kinds)
    second |= {"fingerprint": fingerprint(SCREEN, cascade.embedded), **thresholds(scores, kinds, ASKED_ON[1])}
    used = unseen & np.isfinite(scores)
    inputs = np.c_[scores[used], cascade.injection_log_odds([texts[i] for i in np.flatnonzero(used)])]
    third, scores = later_stage(inputs, 1, used, scores >= second["pass_below"], kinds)
    third |= thresholds(scores[unseen], kinds[unseen], ASKED_ON[2])
    save(cascade.WEIGHTS, {"stages": [first, second, third]})


if __name__ == "__main__":
    main()
