"""Recall on LoCoMo (snap-research/locomo, labelled by its authors), and its speed, beside Mem0."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from bench.harness import Api, Timer, paused, serving, table
from bench.mem0_peer import Mem0, mem0_beside

CATEGORIES = {1: "Multi-hop", 2: "Temporal", 3: "Open-domain", 4: "Single-hop"}


@dataclass(frozen=True)
class Conversation:
    name: str
    turns: dict[str, dict[str, Any]]  # Cells, by the data set's ids.
    questions: list[tuple[str, set[str], int]]


@dataclass
class Score:
    writes: Timer = field(default_factory=Timer)
    recalls: Timer = field(default_factory=Timer)
    shares: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, category: int, evidence: set[str], found: set[str]) -> None:
        self.shares[category].append(len(evidence & found) / len(evidence))

    def row(self) -> list[object]:
        every = [share for shares in self.shares.values() for share in shares]
        means = [f"{statistics.mean(shares):.3f}" for shares in (every, *(self.shares[c] for c in CATEGORIES))]
        return [*means, self.writes if self.writes.seconds else "", self.recalls]


def conversations(path: Path) -> Iterator[Conversation]:
    for file in sorted(path.glob("*.json")) if path.is_dir() else [path]:
        loaded = json.loads(file.read_text(encoding="utf-8"))
        for number, sample in enumerate(loaded if isinstance(loaded, list) else [loaded]):
            turns = dict(turns_of(sample.get("conversation", sample)))
            cited = [(qa, turns.keys() & re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))) for qa in sample["qa"]]
            questions = [
                (qa["question"], ids, qa["category"]) for qa, ids in cited if ids and qa["category"] in CATEGORIES
            ]
            yield Conversation(f"{file.stem}-{number}", turns, questions)


def turns_of(talk: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for session in filter(re.compile(r"session_\d+").fullmatch, talk):
        when = datetime.strptime(talk[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in talk[session]:
            content = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip()
            yield turn["dia_id"], {"content": content, "scene": session, "observed_at": when.isoformat()}


def run_ours(api: Api, talk: Conversation, scores: dict[str, Score], rerank: bool) -> None:
    turns_in = defaultdict(set)
    for turn, cell in talk.turns.items():
        turns_in[scores["OpenMemo"].writes(api.post, "cells", agent_id=talk.name, **cell)["id"]].add(turn)
    for name in ["OpenMemo", "OpenMemo, rerank"] if rerank else ["OpenMemo"]:
        options = {} if name == "OpenMemo" else {"rerank": True}
        for question, evidence, category in talk.questions:
            reply = scores[name].recalls(api.post, "recall", agent_id=talk.name, query=question, **options)
            scores[name].add(category, evidence, {turn for hit in reply["results"] for turn in turns_in[hit["id"]]})


def run_mem0(peer: Mem0, talk: Conversation, score: Score) -> None:
    turn_of: dict[str, str] = {}
    for turn, cell in talk.turns.items():
        turn_of |= dict.fromkeys(peer.call(score.writes, "add", cell["content"], talk.name), turn)
    for question, evidence, category in talk.questions:
        score.add(category, evidence, {turn_of[id] for id in peer.call(score.recalls, "search", question, talk.name)})


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--mem0", type=click.Path(path_type=Path), help="A throwaway folder to install Mem0 in, or that has it.")
@click.option("--rerank/--no-rerank", default=True)
@click.option("--model", help="Another embedding model, or none.")
def main(data: Path, mem0: Path | None, rerank: bool, model: str | None) -> None:
    scores: dict[str, Score] = defaultdict(Score)
    talks = list(conversations(data))
    with serving(None, **{"OPENMEMO_EMBEDDING_MODEL": model} if model else {}) as server, ExitStack() as stack:
        api, peer = Api(server), mem0 and stack.enter_context(mem0_beside(server, mem0))
        for talk in talks:  # In turn, so that a busy spell on the machine hits both.
            click.echo(f"{talk.name}: {len(talk.turns)} turns, {len(talk.questions)} questions", err=True)
            run_ours(api, talk, scores, rerank)
            if peer:
                with paused(server, "qcluster"):  # Or our worker would take one of its cores.
                    run_mem0(peer, talk, scores["Mem0"])
    print(f"{sum(len(talk.turns) for talk in talks)} turns, {sum(len(talk.questions) for talk in talks)} questions\n")
    table(
        ["", "recall@10", *CATEGORIES.values(), "Write", "Recall"],
        [[name, *score.row()] for name, score in scores.items()],
    )


if __name__ == "__main__":
    main()
