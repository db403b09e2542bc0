"""Fine-tuning an NLI model by low-rank changes, on a CPU."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from bench.training.pairs import COMPATIBLE, CONFLICT, DUPLICATE, NO_CONFLICT, Example
from memory.inference import adapter
from memory.judge import prompts

RANK, BATCH = 16, 16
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
    def __init__(self, model: str, path: Path, chance: random.Random, frozen_layers: int = 3) -> None:
        self.path, self.chance, self.tokenizer = path, chance, AutoTokenizer.from_pretrained(model)
        self.model = AutoModelForSequenceClassification.from_pretrained(model, dtype=torch.float32)
        self.model.eval().requires_grad_(False)
        self.fingerprint = adapter.fingerprint(self.model)
        adapter.shorten_reach(self.model)
        frozen = tuple(f"deberta.encoder.layer.{i}." for i in range(frozen_layers))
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
        if example.is_ordered:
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
        save_file(tensors | {"fingerprint": self.fingerprint.contiguous()}, self.path)
