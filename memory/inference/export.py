"""Fetch a sentence-transformers model and compile it to ONNX.

This runs once for each model, in a process of its own. The server then needs only ONNX Runtime, which is
several times quicker on a CPU and spares every process the memory of PyTorch.
"""

import json
import logging
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from huggingface_hub import snapshot_download
from huggingface_hub.utils import enable_progress_bars
from onnxruntime.quantization import QuantType, quantize_dynamic
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers.utils import logging as transformers_logging

from memory.inference import adapter
from memory.inference.runtime import INPUTS, LONGEST, Network

NEEDED_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]
SAMPLES = [
    "A short line.",
    "The nightly backup of db-01 runs at 02:00 and is kept for thirty days, off site. " * 3,
]


class Graph(torch.nn.Module):
    def __init__(self, model: Any, kind: str) -> None:
        super().__init__()
        self.model, self.kind = model, kind
        self.takes = [name for name in INPUTS if name in model.tokenizer.model_input_names]

    def forward(self, *inputs: Any) -> Any:
        features = dict(zip(self.takes, inputs, strict=True))
        if self.kind != "texts":
            return self.model.model(**features).logits
        return self.model(features)["sentence_embedding"]

    def sample_inputs(self, texts: list[Any]) -> tuple[Any, ...]:
        encoded = self.model.tokenizer(texts, padding=True, return_tensors="pt")
        return tuple(encoded[name] for name in self.takes)


class ScaledByToken(torch.nn.Module):
    """In int8 one scale serves all tokens, and a few of DeBERTa's are so large that the rest would round to nothing."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, inputs: Any) -> Any:
        scale = inputs.abs().amax(dim=-1, keepdim=True) + 1e-6
        return torch.nn.functional.linear(inputs / scale, self.layer.weight) * scale + self.layer.bias


def _scale_by_token(model: Any) -> None:
    for name, layer in list(model.named_modules()):
        if isinstance(layer, torch.nn.Linear) and layer.bias is not None:
            model.set_submodule(name, ScaledByToken(layer))


def _fetch(name: str) -> str:
    """The model's folder. The hub is contacted only if the model is not on this machine."""
    if Path(name).expanduser().is_dir():
        return str(Path(name).expanduser())
    try:
        folder = snapshot_download(name, allow_patterns=NEEDED_FILES, local_files_only=True)
    except OSError:
        folder = None
    if not (folder and _has_weights(folder)):
        folder = snapshot_download(name, allow_patterns=NEEDED_FILES, ignore_patterns=["onnx/*", "openvino/*"])
    return folder if _has_weights(folder) else snapshot_download(name, allow_patterns=["pytorch_model.bin"])


def _has_weights(folder: str) -> bool:
    return any(Path(folder).glob("*.safetensors")) or (Path(folder) / "pytorch_model.bin").exists()


def _export(name: str, kind: str, precision: str, tuning: str, target: Path) -> None:
    loader = SentenceTransformer if kind == "texts" else CrossEncoder
    options = {"attn_implementation": "eager", "dtype": torch.float32}
    model = loader(_fetch(name), device="cpu", local_files_only=True, model_kwargs=options)
    graph = Graph(model, kind).eval()
    adapted = bool(tuning) and adapter.merge(model.model, Path(tuning))
    samples: list[Any] = [(text, SAMPLES[0]) for text in SAMPLES] if kind != "texts" else SAMPLES
    with torch.no_grad():
        expected = graph(*graph.sample_inputs(samples)).numpy()
    if kind == "inference":
        _scale_by_token(model.model)
    model.tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
    about = {
        "name": name,
        "outputs": expected.shape[1],
        "max_tokens": min(model.max_seq_length or LONGEST, adapter.MOST_TOKENS if adapted else LONGEST),
        "adapted": adapted,
        "pad_id": model.tokenizer.pad_token_id or 0,
        "labels": [label.lower() for _, label in sorted(model.config.id2label.items())] if kind != "texts" else [],
        "prompts": {use: text for use, text in model.prompts.items() if text},
    }
    (target / "about.json").write_text(json.dumps(about))
    full = target / "full"
    full.mkdir()
    torch.onnx.export(
        graph,
        graph.sample_inputs(samples[:1] * 3),  # Another shape than is checked below.
        full / "model.onnx",
        input_names=graph.takes,
        output_names=["output"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in graph.takes} | {"output": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    if precision == "int8":
        quantised = full / "int8.onnx"
        # The reduced range keeps processors without VNNI from overflowing.
        settings = {"per_channel": True, "reduce_range": True, "op_types_to_quantize": ["MatMul"]}
        quantize_dynamic(full / "model.onnx", quantised, weight_type=QuantType.QInt8, **settings)
        if _agrees(quantised, target, samples, expected, tolerance=0.15):
            return
    if not _agrees(full / "model.onnx", target, samples, expected, tolerance=0.01):
        raise ValueError("its compiled form gives other results than the original")


def _agrees(source: Path, target: Path, samples: list[Any], expected: Any, tolerance: float) -> bool:
    # Weights in a file of their own are mapped rather than read, so processes share them.
    (target / "weights").unlink(missing_ok=True)
    onnx.save(onnx.load(source), target / "model.onnx", save_as_external_data=True, location="weights")
    error = np.linalg.norm(Network(target).run(samples) - expected, axis=1) / np.linalg.norm(expected, axis=1)
    return bool(error.max() < tolerance)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    enable_progress_bars()  # Those of the download.
    logging.disable(logging.WARNING)
    name, kind, precision, tuning, folder = sys.argv[1:]
    try:
        _export(name, kind, precision, tuning, Path(folder))
    except Exception as error:
        (Path(folder) / "error").write_text(str(error).strip().partition("\n")[0][:200] or type(error).__name__)
        sys.exit(1)
