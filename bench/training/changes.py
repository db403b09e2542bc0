"""Fine-tune the judge's model to tell whether a later fact ends an earlier one. It takes half an hour on one core."""

import random

import torch

from bench.training.setup import load_models
from memory.inference.catalog import ADAPTERS, JUDGE_EMBEDDER
from openmemo_site.config import ENGLISH_MODELS

load_models(JUDGE_EMBEDDER)

from bench.training import pairs  # noqa: E402
from bench.training.learner import Learner  # noqa: E402

SEARCHED, HARD, REPLAYED = 3500, 0.1, 1200


def second_round(learner: Learner, earlier: list[pairs.Example], chance: random.Random) -> list[pairs.Example]:
    """Train on whole people, with the false alarms among their notes. Returns their labelled pairs."""
    written, met = pairs.changes_of_people()
    errors = learner.errors(chance.sample(met, SEARCHED))
    hard = [example for example, error in errors.items() if error > HARD]
    print(f"{len(hard)} hard pairs", flush=True)
    examples = (written + hard) * 2 + chance.sample(earlier, REPLAYED)
    learner.train([example for example in examples if not example.is_kept_apart], 4e-4)
    return written


def main() -> None:
    torch.manual_seed(0)
    chance = random.Random(0)
    examples = pairs.changes(["customers", "everyday", "personal", "work"], chance)
    learner = Learner(ENGLISH_MODELS["judge"], ADAPTERS / "changes.safetensors", chance, frozen_layers=5)
    learner.train([example for example in examples if not example.is_kept_apart] * 2, 7e-4)
    people = second_round(learner, examples, chance)
    learner.save()
    learner.report([example for example in examples + people if example.is_kept_apart])


if __name__ == "__main__":
    main()
