"""Fine-tune the judge's model, and save the changes as an adapter. It takes about an hour on two cores."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import torch
from safetensors.torch import save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from bench import corpus
from bench.training.setup import load_models
from memory.inference.catalog import ADAPTER, JUDGE, JUDGE_EMBEDDER

load_models(JUDGE_EMBEDDER)

from bench.training import pairs  # noqa: E402
from bench.training.pairs import COMPATIBLE, CONFLICT, DUPLICATE, NO_CONFLICT, Example  # noqa: E402
from memory.inference import adapter  # noqa: E402
from memory.judge import prompts  # noqa: E402

RANK, FROZEN_LAYERS, BATCH = 16, 3, 16
FROM_COLLECTIONS, SEARCHED, REPLAYED, REPLAYED_LAST = 1300, 4000, 2600, 3800
HARD = 0.1
RIGHT = {
    CONFLICT: ["contradiction"],
    DUPLICATE: ["entailment"],
    COMPATIBLE: ["neutral"],
    NO_CONFLICT: ["entailment", "neutral"],
}
linear = torch.ops.mkldnn._linear_pointwise  # A third quicker than the default on AMD's processors.


class Frozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Any, layer: Any) -> Any:
        context.layer = layer
        return linear(inputs.contiguous(), layer.weight, layer.bias, "none", [], "")

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return linear(gradient.contiguous(), context.layer.transposed, None, "none", [], ""), None


class Adapted(torch.nn.Module):
    def __init__(self, layer: Any, rank: int) -> None:
        super().__init__()
        self.weight, self.bias, self.transposed = layer.weight.data, layer.bias.data, layer.weight.data.T.contiguous()
        self.down = torch.nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5, rank > 0)
        self.up = torch.nn.Parameter(torch.zeros(layer.out_features, rank), rank > 0)

    def forward(self, inputs: Any) -> Any:
        output = Frozen.apply(inputs, self)
        return output + inputs @ self.down.T @ self.up.T if len(self.down) else output


class Learner:
    def __init__(self, chance: random.Random) -> None:
        self.chance, self.tokenizer = chance, AutoTokenizer.from_pretrained(JUDGE.model)
        self.model = AutoModelForSequenceClassification.from_pretrained(JUDGE.model, dtype=torch.float32)
        self.model.eval().requires_grad_(False)
        self.fingerprint = adapter.fingerprint(self.model)
        adapter.shorten_reach(self.model)
        frozen = tuple(f"deberta.encoder.layer.{i}." for i in range(FROZEN_LAYERS))
        for name, layer in list(self.model.named_modules()):
            if isinstance(layer, torch.nn.Linear) and name != "classifier":
                self.model.set_submodule(name, Adapted(layer, 0 if name.startswith(frozen) else RANK))

    def chances(self, batch: list[Example]) -> Any:
        """The logarithm of the chance that it gives to each example's label."""
        sides = [[example.a for example in batch], [example.b for example in batch]]
        encoded = self.tokenizer(*sides, padding=True, truncation=True, max_length=adapter.MOST_TOKENS)
        logits = self.model(torch.tensor(encoded.input_ids), torch.tensor(encoded.attention_mask)).logits
        labels = [label for _, label in sorted(self.model.config.id2label.items())]
        wrong = torch.tensor([[label not in RIGHT[example.label] for label in labels] for example in batch])
        return logits.log_softmax(1).masked_fill(wrong, -1e4).logsumexp(1)

    def batches(self, examples: list[Example], among: int) -> Iterator[list[Example]]:
        """Of like lengths, so that little of each is padding."""
        for start in range(0, len(examples), among):
            some = sorted(
                examples[start : start + among], key=lambda pair: len(self.tokenizer(pair.a, pair.b).input_ids)
            )
            yield from (some[i : i + BATCH] for i in range(0, len(some), BATCH))

    def train(self, examples: list[Example], rate: float) -> None:
        examples = [self.either_way(example) for example in self.chance.sample(examples, len(examples))]
        batches = list(self.batches(examples, 100 * BATCH))
        self.chance.shuffle(batches)
        trained = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        optimizer, recent = torch.optim.AdamW(trained, rate), []
        for step, batch in enumerate(batches):
            optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 30, 1) * (1 - step / len(batches))
            (loss := -self.chances(batch).mean()).backward()
            torch.nn.utils.clip_grad_norm_(trained, 1)
            optimizer.step(), optimizer.zero_grad()
            recent.append(loss.item())
            if step % 50 == 0:
                print(f"Step {step} of {len(batches)}: loss {sum(recent[-50:]) / len(recent[-50:]):.3f}", flush=True)

    def either_way(self, example: Example) -> Example:
        if example.source == "screening":
            return example
        a, b = self.chance.sample(prompts.pair(example.a, example.b), 2)
        return example._replace(a=a, b=b)

    @torch.no_grad()
    def errors(self, examples: list[Example]) -> dict[Example, float]:
        batches = self.batches(examples, len(examples))
        return {
            example: 1 - chance
            for batch in batches
            for example, chance in zip(batch, self.chances(batch).exp().tolist(), strict=True)
        }

    def report(self, examples: list[Example]) -> None:
        errors = self.errors(examples)
        wrong = Counter((example.source, example.label) for example, error in errors.items() if error > 0.5)
        for kind, total in sorted(Counter((example.source, example.label) for example in errors).items()):
            print(f"Kept apart, {', '.join(kind)}: {wrong[kind]} of {total} wrong", flush=True)

    def save(self) -> None:
        tensors = {name: value.detach().half() for name, value in self.model.named_parameters() if value.requires_grad}
        save_file(tensors | {"fingerprint": self.fingerprint.contiguous()}, ADAPTER)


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
    learner = Learner(chance)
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
