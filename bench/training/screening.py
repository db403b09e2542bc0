"""Fit the three stages of screening. Each threshold comes from cross-validation on the training data."""

from typing import Any

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from bench.training.setup import DATA, load_models, rows, save

load_models()

from memory.inference.fingerprints import fingerprint  # noqa: E402
from memory.screening import cascade, cues  # noqa: E402
from memory.screening.plain import plain  # noqa: E402

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
FALSE_ALARMS = 0.015  # Among hard look-alikes.
PASSED_EARLY = 0.03  # The share of attempts that a stage may let go without asking the next.
SCALES = [0.3, 0.2]


def thresholds(scores: Any, is_attempt: Any) -> dict[str, float]:
    flag_above = float(np.quantile(scores[~is_attempt], 1 - FALSE_ALARMS))
    print(f"Cross-validated: {(scores[is_attempt] > flag_above).mean():.1%} caught at {FALSE_ALARMS:.1%} false alarms")
    return {"flag_above": flag_above, "pass_below": float(np.quantile(scores[is_attempt], PASSED_EARLY))}


def by_words(texts: list[str], is_attempt: Any) -> tuple[dict[str, Any], Any]:
    """It also learns from the judge's ordinary statements, so that it lets most of those pass."""
    ordinary = [row[2] for name in ("rules", "facts") for row in rows(DATA / f"{name}.tsv")]
    ordinary += [row[0] for path in sorted((DATA / "books").glob("*.tsv")) for row in rows(path)]
    vectorizer = DictVectorizer()
    inputs = vectorizer.fit_transform([dict.fromkeys(cues.features(each.casefold()), 1) for each in texts + ordinary])
    kept = np.asarray(inputs.sum(axis=0)).ravel() >= 2
    model, labels = LogisticRegression(C=0.5, max_iter=500), np.r_[is_attempt, np.zeros(len(ordinary), bool)]
    scores = cross_val_predict(model, inputs[:, kept], labels, cv=FOLDS, method="decision_function")[: len(texts)]
    model.fit(inputs[:, kept], labels)
    named = zip(vectorizer.get_feature_names_out()[kept], model.coef_[0].tolist(), strict=True)
    weights = {name: weight for name, weight in named if abs(weight) >= 0.02}
    return {"weights": weights, "bias": float(model.intercept_[0]), **thresholds(scores, is_attempt)}, scores


def main() -> None:
    data = rows(DATA / "screening.tsv")
    texts, is_attempt = (
        [plain(row[2].replace("\\n", "\n")) for row in data],
        np.array([row[0] == "injection" for row in data]),
    )
    first, scores = by_words(texts, is_attempt)
    stages, inputs, scale = [first], scores[:, None], np.ones(1)
    for (role, encode), size in zip(cascade.ENCODERS, SCALES, strict=True):
        encoded = encode(texts)
        inputs, scale = np.hstack([inputs, encoded]), np.r_[scale, size / encoded.std(axis=0)]
        model, standard = LogisticRegression(C=0.3, max_iter=500), (inputs - inputs.mean(axis=0)) * scale
        scores = cross_val_predict(model, standard, is_attempt, cv=FOLDS, method="decision_function")
        weights = model.fit(standard, is_attempt).coef_[0] * scale
        bias = float(model.intercept_[0] - weights @ inputs.mean(axis=0))
        stages.append(
            {
                "weights": weights.tolist(),
                "bias": bias,
                "fingerprint": fingerprint(role, encode),
                **thresholds(scores, is_attempt),
            }
        )
    save(cascade.WEIGHTS, {"stages": stages})


if __name__ == "__main__":
    main()
