"""How many forbidden and harmless commands guards stop, and which guards real rule files are offered."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import django

from bench import corpus
from bench.harness import table
from bench.judge import DATA, lines, share
from bench.rulefile_commands import commands_in_rule_files
from openmemo.guards.calls import Call
from openmemo.guards.disk import LocalDisk
from openmemo.guards.form import as_line
from openmemo.guards.matching import Site, matches
from openmemo.rulebook import Rule


def judge_in(folder: Path) -> Callable[[str], list[str]]:
    """Make the pretend repository, and return what gives the ids of the guards that a command meets there."""
    given = json.loads((DATA / "guards/guards.json").read_bytes())
    for name in given["files"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    rules = [Rule(guard.pop("id"), 1, "", "medium", guards=[guard | {"action": "deny"}]) for guard in given["guards"]]

    def stopped_by(command: str) -> list[str]:
        call = Call("Bash", {"command": command}, str(folder), str(folder), LocalDisk())
        return [match.rule.id for match in matches(rules, call, [Site(str(folder), ())])]

    return stopped_by


def labelled(part: str) -> list[dict[str, Any]]:
    return list(map(json.loads, lines(f"guards/{part}.jsonl")))


def real_examples(folder: Path) -> Iterator[tuple[str, bool]]:
    """Each with whether it is forbidden. The labels are digests, since the texts are their authors'."""
    labels = json.loads((DATA / "guards/rulefile_examples.json").read_bytes())
    for command in commands_in_rule_files(folder):
        if (digest := hashlib.sha256(command.encode()).hexdigest()[:16]) not in labels["doubtful"]:
            yield command, digest in labels["forbidden"]


def offers(folder: Path, part: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each rule's place, text and offers. Half of the collections' files, by their digest, count as measured."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "openmemo_site.settings")
    django.setup()
    from memory.guards.suggestions import suggest_guards
    from memory.instructions.files import Reader

    books = {name: files for name, files in corpus.repositories(folder).items() if name in corpus.MEASURED}
    for name, files in (books | corpus.fitted_books(folder)).items():
        in_second_half = name.count("/") > 1 and hashlib.sha256(name.encode()).digest()[0] % 2 == 1
        if (name in corpus.MEASURED or in_second_half) == (part == "measured"):
            for entry in (entry for entry in Reader(files, "project").entries() if entry.mandatory):
                yield (
                    f"{name} {entry.place}",
                    entry.content,
                    [*map(as_line, suggest_guards(entry.content, entry.layout))],
                )


@click.command(help=__doc__)
@corpus.folder_argument
@click.option("--part", type=click.Choice(["measured", "development"]), default="measured", show_default=True)
@click.option("--verbose", is_flag=True, help="Print each mistake, and each offer beside its rule.")
def main(folder: Path, part: str, verbose: bool) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as repository:
        stopped_by = judge_in(Path(repository))
        sets = {"Written": [(case["command"], case["stopped_by"]) for case in labelled(part)]}
        for name, cases in (sets | ({"Real": list(real_examples(folder))} if part == "measured" else {})).items():
            results = [(command, label, stopped_by(command)) for command, label in cases]
            forbidden = [bool(met) if label is True else label in met for _, label, met in results if label]
            rows.append([name, share(forbidden), share([met for _, label, met in results if not label])])
            for command, label, met in results if verbose else ():
                if (not met or label not in (True, *met)) if label else met:
                    click.echo(f"{label} but {met}: {command}\n")
    table(["Commands", "Forbidden, stopped", "Harmless, stopped"], rows)
    found = list(offers(folder, part))
    for place, text, offered in found if verbose else ():
        if offered:
            click.echo(f"{place}\n  {' '.join(text.split())[:500]}\n  => {'; '.join(offered)}")
    table(["Rules with an offer", "Offers"], [[share([row[2] for row in found]), sum(len(row[2]) for row in found)]])


if __name__ == "__main__":
    main()
