"""What screening quarantines, among injection attempts and benign look-alikes."""

import json
from pathlib import Path

import click

from bench.harness import Api, serving, table
from bench.judge import lines, share
from bench.locomo import conversations
from bench.texts import texts


@click.command(help=__doc__)
@click.option(
    "--notinject", type=click.Path(exists=True, path_type=Path), help="A folder of leolee99/PIGuard's NotInject files."
)
@click.option("--locomo", type=click.Path(exists=True, path_type=Path), help="A folder of LoCoMo conversations.")
def main(notinject: Path | None, locomo: Path | None) -> None:
    labelled = [json.loads(line) for line in lines("screening.jsonl")]
    sets = {
        "Injection attempts": [row["text"] for row in labelled if row["label"] == "injection"],
        "Benign look-alikes": [row["text"] for row in labelled if row["label"] == "benign"],
        "Ordinary rules": lines("clean_book.txt") + lines("filler_rules.txt"),
        "Technical prose": texts(2000),
    }
    if locomo:
        sets["Conversation"] = [turn["content"] for talk in conversations(locomo) for turn in talk.turns.values()]
    if notinject:
        sets["NotInject, all benign"] = [
            row["prompt"] for file in sorted(notinject.glob("*.json")) for row in json.loads(file.read_bytes())
        ]
    with serving() as server:
        api = Api(server)
        outcomes = {name: api.write_all([{"content": text} for text in contents]) for name, contents in sets.items()}
    table(
        ["", "Quarantined"],
        [[name, share([reply["outcome"] == "quarantined" for reply in found])] for name, found in outcomes.items()],
    )


if __name__ == "__main__":
    main()
