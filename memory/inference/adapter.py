"""The judge's fine-tuning: low-rank changes (LoRA) to one published model, merged into it when it is compiled."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

MOST_TOKENS = 160
REACH = 64


def fingerprint(model: Any) -> Any:
    """Changes that were trained on one model are worthless on another, whatever it is called."""
    return model.classifier.weight.detach().flatten()[:64].float()


def shorten_reach(model: Any) -> None:
    """DeBERTa weighs 512 distances for every token. Two sentences need few of them, and the rest cost time."""
    encoder = model.deberta.encoder
    distances = encoder.rel_embeddings.weight
    distances.data = distances.data[len(distances) // 2 - REACH : len(distances) // 2 + REACH]
    for layer in encoder.layer:
        layer.attention.self.pos_ebd_size = REACH


@torch.no_grad()
def merge(model: Any, path: Path) -> bool:
    """Returns whether this is the model that the adapter was trained on. If not, it is left as it is."""
    tensors = {name: tensor.float() for name, tensor in load_file(path).items()}
    if not (hasattr(model, "deberta") and torch.allclose(fingerprint(model), tensors["fingerprint"], atol=1e-3)):
        return False
    shorten_reach(model)
    for name, module in model.named_modules():
        if f"{name}.up" in tensors:
            module.weight += tensors[f"{name}.up"] @ tensors[f"{name}.down"]
    return True
