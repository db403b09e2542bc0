"""Fine-tune the judge's model, and save the changes as an adapter. It takes about an hour on two cores."""

import random
from collections import Counter
from pathlib import Path

import click
import torch

from bench import corpus
from bench.training.setup import load_models
from memory.inference.catalog import ADAPTERS, JUDGE, JUDGE_EMBEDDER

load_models(JUDGE_EMBEDDER)

from bench.training import pairs  # noqa: E402
from bench.training.learner import Learner  # noqa: E402
from bench.training.pairs import Example  # noqa: E402
from memory.judge import prompts  # noqa: E402

FROM_COLLECTIONS, SEARCHED, REPLAYED, REPLAYED_LAST = 1300, 4000, 2600, 3800
HARD = 0.1


def as_a_lesson(example: Example, error: float) -> Example:
    """A sure alarm between two sections is most often a real clash of words, which their headings resolve."""
    over_a, over_b = prompts.diverging(*example.sections)
    if error > 0.9 and over_a and over_b:
        return example._replace(a=prompts.under(over_a, example.a), b=prompts.under(over_b, example.b))
    return example


@click.command(help=__doc__)
@corpus.folder_argument
def main(folder: Path) -> None:
    torch.manual_seed(0)
    chance = random.Random(0)
    met, replies = list(dict.fromkeys(pairs.met_in_files(folder))), list(pairs.replies(folder))
    chance.shuffle(met)
    repositories = corpus.repositories(folder)
    of_collections = [example for example in met if example.group not in repositories]
    examples = [*pairs.written(), *replies, *pairs.under_headings(replies, chance), *pairs.screened(folder, chance)]
    examples += [example for example in met if example.group in repositories] + of_collections[:FROM_COLLECTIONS]
    training = [example for example in examples if not example.is_kept_apart]
    print(Counter(example.source for example in training), flush=True)
    learner = Learner(JUDGE.model, ADAPTERS / "judge.safetensors", chance)
    learner.train(training, 6e-4)
    learner.save()
    # A second round, on the false alarms that it raises in files, beside enough of the rest to forget nothing.
    unseen = [example for example in of_collections[FROM_COLLECTIONS:] if not example.is_kept_apart]
    hard = [as_a_lesson(*found) for found in learner.errors(unseen[:SEARCHED]).items() if found[1] > HARD]
    print(f"{len(hard)} hard pairs", flush=True)
    learner.train(hard + chance.sample(training, REPLAYED), 2e-4)
    # A third, on conflicts that share few words with the rule, and that give reasons.
    proposals = list(pairs.replies(folder, "proposals"))
    natural = [example for example in proposals if not example.is_kept_apart]
    learner.train(natural * 2 + chance.sample(training, REPLAYED_LAST), 4e-4)
    learner.save()
    learner.report([example for example in examples + proposals if example.is_kept_apart])


if __name__ == "__main__":
    main()
