"""Fine-tune the judge's model to tell whether a later fact ends an earlier one. It takes twenty minutes on one core."""

import random

import torch

from bench.training.setup import load_models
from memory.inference.catalog import ADAPTERS, JUDGE_EMBEDDER
from openmemo_site.config import ENGLISH_MODELS

load_models(JUDGE_EMBEDDER)

from bench.training import pairs  # noqa: E402
from bench.training.learner import Learner  # noqa: E402


def main() -> None:
    torch.manual_seed(0)
    chance = random.Random(0)
    examples = pairs.changes(["customers", "everyday", "personal", "work"], chance)
    learner = Learner(ENGLISH_MODELS["judge"], ADAPTERS / "changes.safetensors", chance, frozen_layers=5)
    learner.train([example for example in examples if not example.is_kept_apart] * 2, 7e-4)
    learner.save()
    learner.report([example for example in examples if example.is_kept_apart])


if __name__ == "__main__":
    main()
