"""Run a compiled model."""

import ctypes
import hashlib
import json
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

Matrix = NDArray[np.float32]
INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
LONGEST = 512
TOKENS_PER_RUN = 256
RELEASE_AFTER = 5  # Seconds.
DEADLINE: ContextVar[float | None] = ContextVar("deadline", default=None)  # Set by `endpoint.hurrying`.

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
onnxruntime.disable_telemetry_events()


_tokenizers: dict[tuple[bytes, int], Tokenizer] = {}
_release_is_due = threading.Lock()


def tokenizer_in(folder: Path) -> Tokenizer:
    """Models with the same tokenizer share it. DeBERTa's takes 100 MB."""
    source = (folder / "tokenizer.json").read_bytes()
    longest = json.loads((folder / "about.json").read_text())["max_tokens"]
    if (key := (hashlib.sha256(source).digest(), longest)) not in _tokenizers:
        tokenizer = Tokenizer.from_buffer(source)
        tokenizer.no_padding()
        tokenizer.enable_truncation(longest)
        _tokenizers[key] = tokenizer
    return _tokenizers[key]


class Network:
    # The worker keeps to one, so that it cannot starve requests. Web processes raise this.
    threads = 1

    def __init__(self, folder: Path, repacked: bool = True) -> None:
        self.about: dict[str, Any] = json.loads((folder / "about.json").read_text())
        self.tokenizer = tokenizer_in(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # An arena would keep the peak of the largest request.
        options.log_severity_level = 3
        # Repacked weights are a little quicker, but each process then has a copy of its own.
        options.add_session_config_entry("session.disable_prepacking", "0" if repacked else "1")
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self.inputs = [node.name for node in self.session.get_inputs()]
        self.pool = ThreadPoolExecutor(self.threads, "model", give_way)
        release_freed_memory()

    def run(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> Matrix:
        """One row of output for each text, or each pair of texts."""
        encodings = self.tokenizer.encode_batch(list(texts))
        groups = _like_lengths([len(encoding) for encoding in encodings])
        batches = [[encodings[i] for i in group] for group in groups]
        # Only one short text, or what a context waits for, runs here. All else yields the processor to requests.
        is_short = len(batches) == 1 and not self.about["labels"]
        results = list((map if is_short or DEADLINE.get() else self.pool.map)(self.run_batch, batches))
        if not is_short:
            _release_soon()
        output = np.empty((len(texts), self.about["outputs"]), np.float32)
        for group, result in zip(groups, results, strict=True):
            output[group] = result
        return output

    def run_batch(self, encodings: list[Encoding]) -> Matrix:
        longest = max(map(len, encodings))
        for encoding in encodings:
            encoding.pad(longest, pad_id=self.about["pad_id"])
        feed = {name: np.array([getattr(row, INPUTS[name]) for row in encodings], np.int64) for name in self.inputs}
        return self.session.run(None, feed)[0]


def give_way() -> None:
    """Lower this thread's priority. Only on Linux has a thread one of its own."""
    if sys.platform == "linux":
        os.nice(10)


def release_freed_memory() -> None:
    """Loading frees hundreds of megabytes, which glibc would keep."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _release_soon() -> None:
    """A long run frees up to 100 MB. It is kept for a moment, since the next run would have to ask for it again."""

    def release() -> None:
        _release_is_due.release()
        release_freed_memory()

    if _release_is_due.acquire(blocking=False):
        timer = threading.Timer(RELEASE_AFTER, release)
        timer.daemon = True
        timer.start()


def _like_lengths(lengths: list[int]) -> list[list[int]]:
    """Indexes grouped by length, so that little of each run is padding."""
    groups: list[list[int]] = []
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not groups or (len(groups[-1]) + 1) * lengths[i] > TOKENS_PER_RUN:
            groups.append([])
        groups[-1].append(i)
    return groups
