"""The judge on pairs, on a clean rule book, and on conflicts planted in a large one; beside raw NLI and tag overlap."""

import json
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import Api, Timer, run_sql, serving, table
from bench.rule_loader import load_rules
from bench.server import Server
from bench.training.setup import load_models

DATA = Path(__file__).with_name("data")
Pairs = Sequence[tuple[str, str]]


def lines(name: str) -> list[str]:
    return (DATA / name).read_text(encoding="utf-8").splitlines()


def share(flags: Sequence[Any]) -> str:
    count = sum(map(bool, flags))
    return f"{count} of {len(flags)} ({count / len(flags):.0%})"


def raw_nli(pairs: Pairs) -> list[bool]:
    """The model as it is published, with contradiction above 0.5 both ways, for pairs with a cosine above 0.35."""
    from sentence_transformers import CrossEncoder

    from memory.inference.catalog import JUDGE, JUDGE_EMBEDDER
    from memory.inference.loading import embedder

    model = CrossEncoder(JUDGE.model, model_kwargs={"dtype": "float32"})
    texts = sorted({text for pair in pairs for text in pair})
    vectors = dict(zip(texts, embedder(JUDGE_EMBEDDER).embed(texts), strict=True))
    flagged = [(a, b) for a, b in pairs if vectors[a] @ vectors[b] > 0.35]
    for _ in range(2):
        chances = model.predict(flagged, apply_softmax=True)[:, model.config.label2id["contradiction"]]
        flagged = [(b, a) for (a, b), chance in zip(flagged, chances, strict=True) if chance > 0.5]
    return [pair in flagged for pair in pairs]


def tag_overlap(api: Api) -> Callable[[Pairs], list[bool]]:
    """Two texts are flagged if the seeded vocabulary detects a tag in both."""

    @cache
    def tags(text: str) -> set[str]:
        found = api.post("context", text=text, budget=0)["tags"]
        return {f"{name}:{value}" for name, values in found.items() for value in values if name != "agent"}

    return lambda pairs: [bool(tags(a) & tags(b)) for a, b in pairs]


def held_in_turn(server: Server, book: list[str]) -> list[bool]:
    """A person writes them one by one, untagged, and keeps whatever is held."""
    server.command("user", "create", "reviewer", "--role", "reviewer")
    person, held = Api(server, server.key("--user", "reviewer")), []
    for rule in book:
        held.append(review := person.post("cells", content=rule, mandatory=True).get("review_id"))
        while review:  # One that screening has stopped may conflict too, once it is released.
            shown = person.client.get(f"reviews/{review}").json()
            action = "release" if shown["kind"] == "quarantine" else "keep_both"
            print(f"Held, as {shown['kind']}: {rule}", file=sys.stderr)
            person.post(f"reviews/{review}/decide", action=action, token=shown["token"])
            review = next(
                (
                    row["id"]
                    for row in person.client.get("reviews?status=open").json()["results"]
                    if row["subject_id"] == shown["subject_id"] and row["kind"] == "held_rule"
                ),
                None,
            )
    return list(map(bool, held))


def quality(book: list[str]) -> None:
    labelled = [json.loads(line) for line in lines("pairs.jsonl")]
    pairs, is_conflict = (
        [(pair["a"], pair["b"]) for pair in labelled],
        np.array([pair["label"] == "conflict" for pair in labelled]),
    )
    with_earlier = [(rule, earlier) for i, rule in enumerate(book) for earlier in book[:i]]
    with serving() as server:
        api = Api(server)
        verdicts = np.array([api.post("compare", a=a, b=b)["verdict"] for a, b in pairs])
        results = {"The judge": ((verdicts == "conflict").tolist(), held_in_turn(server, book))}
        for name, flags in [("Raw NLI", raw_nli), ("Tag overlap", tag_overlap(api))]:
            held = {pair[0] for pair, flag in zip(with_earlier, flags(with_earlier), strict=True) if flag}
            results[name] = flags(pairs), [rule in held for rule in book]
    rows = [
        [name, *(share(np.array(flags)[among].tolist()) for among in (is_conflict, ~is_conflict)), share(held)]
        for name, (flags, held) in results.items()
    ]
    table(["", "Conflicts found", "Other pairs flagged", "Clean book held"], rows)
    same = np.array([pair["label"] == "duplicate" for pair in labelled])
    found, wrong = (share((verdicts[among] == "duplicate").tolist()) for among in (same, ~same))
    print(f"Duplicates recognised: {found}. Other pairs called duplicates: {wrong}.\n", flush=True)


def planted(book: list[str], size: int) -> list[object]:
    """Each comes as an agent's proposal, which is checked like any rule and leaves the book as it is."""
    filler = lines("filler_rules.txt")
    with serving() as server:
        load_rules(server, [{"content": text} for text in (book + filler)[:size]])
        run_sql(server, "VACUUM ANALYZE")
        api, timer, found = Api(server), Timer(), []
        for case in map(json.loads, lines("planted.jsonl")):
            conflicts = timer(api.post, "cells", content=case["conflict"], mandatory=True).get("conflicts", [])
            found.append([rule["content"] == case["rule"] for rule in conflicts])
    return [
        f"{size:,}",
        share([any(hits) for hits in found]),
        f"{np.mean([hits.count(False) for hits in found]):.1f}",
        timer,
    ]


def main() -> None:
    load_models()
    quality(book := lines("clean_book.txt"))
    table(
        ["Rules", "Planted conflicts found", "Other rules listed, mean", "Check"],
        [planted(book, size) for size in (100, 1000)],
    )


if __name__ == "__main__":
    main()
