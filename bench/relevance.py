"""Whether recall finds a memory that is asked for in other words, and stays quiet when nothing is related."""

import json
import statistics
from pathlib import Path

import click

from bench.harness import Api, serving, table

DATA = Path(__file__).with_name("data") / "relevance.json"


@click.command(help=__doc__)
@click.option("--model", help="Another embedding model, or none.")
def main(model: str | None) -> None:
    data = json.loads(DATA.read_text(encoding="utf-8"))
    with serving(None, **{"OPENMEMO_EMBEDDING_MODEL": model} if model else {}) as server:
        api = Api(server)
        api.write_all([{"content": pair["memory"]} for pair in data["pairs"]])

        def recalled(query: str) -> list[str]:
            return [hit["content"] for hit in api.post("recall", query=query)["results"]]

        answers = [(pair["memory"], recalled(pair["query"])) for pair in data["pairs"]]
        strays = [len(recalled(query)) for query in data["unrelated"]]
    rows = [
        ["Asked in other words: found", f"{sum(memory in found for memory, found in answers)} of {len(answers)}"],
        [
            "The same, as the first result",
            f"{sum([memory] == found[:1] for memory, found in answers)} of {len(answers)}",
        ],
        ["Unrelated: no result", f"{strays.count(0)} of {len(strays)}"],
        ["Unrelated: results, mean and most", f"{statistics.mean(strays):.1f} and {max(strays)}"],
    ]
    table(["Queries", ""], rows)


if __name__ == "__main__":
    main()
