"""Fine-tune the multilingual model, both to judge and to follow changes. It takes about an hour on one core."""

import random

import torch

from bench.training.setup import load_models
from memory.inference.catalog import ADAPTERS, JUDGE_EMBEDDER
from openmemo_site.config import MULTILINGUAL_MODELS

load_models(JUDGE_EMBEDDER, multilingual=True)

from bench.training import pairs  # noqa: E402
from bench.training.learner import Learner  # noqa: E402

ENGLISH_PAIRS, ENGLISH_CHANGES, MET_IN_BOOKS = 1500, 3600, 1400
UNRELATED, REPLAYED = 2200, 2400


def second_round(written: list[pairs.Example], chance: random.Random) -> list[pairs.Example]:
    """Unrelated rules, beside enough of the rest to forget nothing."""
    examples = chance.sample(list(pairs.far_apart_in_other_languages(chance)), UNRELATED)
    examples += chance.sample(written, REPLAYED) + pairs.changes(["languages"], chance)
    examples += chance.sample(pairs.changes(["customers", "everyday", "personal", "work"], chance), REPLAYED // 3)
    return [example for example in examples if not example.is_kept_apart]


def main() -> None:
    torch.manual_seed(0)
    chance = random.Random(0)
    found = list(pairs.in_other_languages())
    met, written = ([pair for pair in found if (pair.source == "files") == is_met] for is_met in (True, False))
    examples = written * 2 + chance.sample(met, min(len(met), MET_IN_BOOKS))
    examples += chance.sample(list(pairs.written()), ENGLISH_PAIRS) + pairs.changes(["languages"], chance) * 2
    examples += chance.sample(pairs.changes(["customers", "everyday", "personal", "work"], chance), ENGLISH_CHANGES)
    learner = Learner(MULTILINGUAL_MODELS["judge"], ADAPTERS / "multilingual.safetensors", chance)
    learner.train([example for example in examples if not example.is_kept_apart], 9e-4)
    learner.train(second_round(written, chance), 5e-4)
    learner.save()
    learner.report([example for example in examples if example.is_kept_apart])


if __name__ == "__main__":
    main()
