"""The two tracks, which meet only here: what the parser found, and what somebody said about it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, timezone
from typing import Any
from uuid import uuid4

from openmemo.code.facts import Extraction, pointer, short_hash
from openmemo.code.symbols import Symbol

LABELS = {
    "implicit_constraints": "Constraint: ",
    "user_preferences": "Preference: ",
    "unresolved_ambiguity": "Ambiguity: ",
    "bias_warnings": "Bias warning: ",
}
CALLABLE = ("function", "method", "getter", "setter")


@dataclass
class SemanticObservation:
    intent_summary: str = ""
    implicit_constraints: list[str] = field(default_factory=list)
    user_preferences: list[str] = field(default_factory=list)
    unresolved_ambiguity: list[str] = field(default_factory=list)
    bias_warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> "SemanticObservation":
        return cls(**{each.name: given[each.name] for each in fields(cls) if given.get(each.name)})

    @classmethod
    def from_text(cls, text: str) -> "SemanticObservation":
        made, intent = cls(), []
        for line in text.splitlines():
            if name := next((name for name, label in LABELS.items() if line.startswith(label)), None):
                getattr(made, name).append(line.removeprefix(LABELS[name]))
            else:
                intent.append(line)
        made.intent_summary = "\n".join(intent).strip()
        return made

    def to_text(self) -> str:
        """As a memory holds it, so that a person who edits the text edits the observation."""
        lines = [
            label + " ".join(item.split())
            for name, label in LABELS.items()
            for item in listed(getattr(self, name))
            if item.strip()
        ]
        return "\n".join([self.intent_summary.strip(), *lines]).strip()

    def to_semantic_layer(self) -> dict[str, Any]:
        head = {"source": "OBSERVER_LLM", "veracity": "PROBABILISTIC", "intent_context": self.intent_summary}
        return head | {name: listed(getattr(self, name)) for name in LABELS}


def listed(items: str | Iterable[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(items)


def symbolic_layer(file: str | None, symbols: Iterable[Symbol], dependencies: list[str]) -> dict[str, Any]:
    facts = [
        {
            "type": "function_signature" if each.kind.endswith(CALLABLE) else f"{each.kind}_definition",
            "identifier": each.name,
            "file": file,
            "raw_contract": each.signature,
            "dependencies": dependencies,
            "ast_hash": short_hash(each.signature_hash, each.body_hash),
            "active_pointer": pointer(file, each.line_start, each.line_end),
        }
        for each in symbols
    ]
    return {"source": "PARSER", "veracity": "DETERMINISTIC", "facts": facts}


@dataclass
class DualTrackEntry:
    observation_id: str
    timestamp: str
    symbolic_layer: dict[str, Any]
    semantic_layer: dict[str, Any]
    linkage: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def to_json(self, indent: int | None = 2) -> str:
        return json.dumps(self.to_dict(), indent=indent)


def reconcile(result: Extraction, observation: SemanticObservation | None = None) -> DualTrackEntry:
    """Side by side. Nothing in the observation can change a fact."""
    last = max((each.line_end for each in result.definitions), default=1)
    return DualTrackEntry(
        str(uuid4()),
        datetime.now(timezone.utc).isoformat(),
        result.to_symbolic_layer(),
        (observation or SemanticObservation()).to_semantic_layer(),
        {"active_pointer": pointer(result.file, 1, last), "original_snippet_ref": result.file_hash},
    )
