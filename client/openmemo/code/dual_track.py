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
        return cls(**{attribute.name: given[attribute.name] for attribute in fields(cls) if given.get(attribute.name)})

    @classmethod
    def from_text(cls, text: str) -> "SemanticObservation":
        observation, intent = cls(), []
        for line in text.splitlines():
            if name := next((name for name, label in LABELS.items() if line.startswith(label)), None):
                getattr(observation, name).append(line.removeprefix(LABELS[name]))
            else:
                intent.append(line)
        observation.intent_summary = "\n".join(intent).strip()
        return observation

    def to_text(self) -> str:
        """As a memory holds it, so that a person who edits the text edits the observation."""
        items = ((label, item) for name, label in LABELS.items() for item in listed(getattr(self, name)))
        lines = [label + " ".join(item.split()) for label, item in items if item.strip()]
        return "\n".join([self.intent_summary.strip(), *lines]).strip()

    def to_semantic_layer(self) -> dict[str, Any]:
        head = {"source": "OBSERVER_LLM", "veracity": "PROBABILISTIC", "intent_context": self.intent_summary}
        return head | {name: listed(getattr(self, name)) for name in LABELS}


def listed(items: str | Iterable[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(items)


def symbolic_layer(file: str | None, symbols: Iterable[Symbol], dependencies: list[str]) -> dict[str, Any]:
    facts = [
        {
            "type": "function_signature" if symbol.kind.endswith(CALLABLE) else f"{symbol.kind}_definition",
            "identifier": symbol.name,
            "file": file,
            "raw_contract": symbol.signature,
            "dependencies": dependencies,
            "ast_hash": short_hash(symbol.signature_hash, symbol.body_hash),
            "active_pointer": pointer(file, symbol.line_start, symbol.line_end),
        }
        for symbol in symbols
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
    """Put an extraction and an observation side by side. Nothing in the observation can change a fact."""
    last = max((definition.line_end for definition in result.definitions), default=1)
    return DualTrackEntry(
        str(uuid4()),
        datetime.now(timezone.utc).isoformat(),
        result.to_symbolic_layer(),
        (observation or SemanticObservation()).to_semantic_layer(),
        {"active_pointer": pointer(result.file, 1, last), "original_snippet_ref": result.file_hash},
    )
