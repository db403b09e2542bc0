"""The models that OpenMemo uses, and where their compiled forms are kept."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from django.conf import settings

ADAPTERS = Path(__file__).parent
FORMAT = 1  # Raise it when `export` changes what it writes.


@dataclass(frozen=True)
class Role:
    name: str
    kind: str
    precision: str
    title: str
    variable: str
    without: str
    adapters: tuple[str, str] = ("", "")  # Its fine-tuning: for English, and with OPENMEMO_MULTILINGUAL.

    @property
    def adapter(self) -> Path | None:
        name = self.adapters[settings.MULTILINGUAL]
        return ADAPTERS / f"{name}.safetensors" if name else None

    @property
    def model(self) -> str:
        return settings.MODELS[self.name]

    @property
    def switched_off(self) -> bool:
        return self.model.lower() in ("none", "off")

    @property
    def is_remote(self) -> bool:
        return not self.switched_off and bool(settings.ENDPOINTS.get(self.name, [""])[0])

    @property
    def is_lost(self) -> bool:
        return self.model.startswith(("/", ".", "~")) and not Path(self.model).expanduser().is_dir()

    @property
    def folder(self) -> Path:
        recipe = [FORMAT, self.model, self.kind, self.precision, *_files_of(Path(self.model).expanduser())]
        recipe += [_digest_of(self.adapter)] if self.adapter else []
        label = re.sub(r"[^\w.-]+", "-", Path(self.model).name)[:60]
        return settings.MODEL_CACHE / f"{label}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"

    def problem(self, cause: str) -> str:
        if self.switched_off:
            return f"The {self.title} is switched off by {self.variable}. {self.without}"
        if self.is_remote:
            return f"The {self.title} {self.model} is not available: {cause.rstrip('.')}. {self.without}"
        return (
            f"The {self.title} {self.model} is not available: {cause.rstrip('.')}. {self.without} Restart "
            f"`openmemo serve` where it can reach huggingface.co, or set {self.variable} to a model's folder."
        )


@cache
def _digest_of(adapter: Path) -> str:
    return hashlib.sha256(adapter.read_bytes()).hexdigest()


def _files_of(folder: Path) -> list[tuple[str, int, int]]:
    """So that a folder whose model is replaced counts as another model."""
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    return [(file.name, file.stat().st_size, int(file.stat().st_mtime)) for file in files if file.is_file()]


HOLD_ALL = "Every rule that overlaps another is held for review."
EMBEDDER = Role(
    "embedder", "texts", "int8", "embedding model", "OPENMEMO_EMBEDDING_MODEL", "Recall uses keywords alone."
)
RERANKER = Role("reranker", "pairs", "int8", "reranker", "OPENMEMO_RERANK_MODEL", "`rerank` changes nothing.")
JUDGE = Role("judge", "inference", "int8", "judge's model", "OPENMEMO_JUDGE_MODEL", HOLD_ALL, ("judge", "multilingual"))
# The judge's model again. Roles with one model and one adapter share what is compiled and loaded.
CHANGES = replace(
    JUDGE,
    name="changes",
    title="model that follows changes",
    without="No fact ends an earlier one.",
    adapters=("changes", "multilingual"),
)
SCREEN_JUDGE = replace(
    JUDGE,
    name="screen_judge",
    title="model of screening's last stage",
    without="Screening does without it.",
    adapters=("judge", "judge"),
)
JUDGE_EMBEDDER = Role(
    "judge_embedder", "texts", "float", "judge's embedding model", "OPENMEMO_JUDGE_EMBEDDING_MODEL", HOLD_ALL
)
SCREEN = Role("screen", "texts", "int8", "screening model", "OPENMEMO_SCREENING_MODEL", "Screening reads words alone.")
ROLES = (EMBEDDER, JUDGE_EMBEDDER, JUDGE, SCREEN, SCREEN_JUDGE, CHANGES, RERANKER)  # The most needed first.
# Only ever at an endpoint, and only if one is named.
OPINION = Role("opinion", "chat", "", "second opinion", "OPENMEMO_OPINION_MODEL", "")
OBSERVER = Role("observer", "chat", "", "observer", "OPENMEMO_OBSERVER_MODEL", "Files wait to be observed.")
