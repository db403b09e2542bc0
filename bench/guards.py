"""How many forbidden and harmless commands guards stop, which guards real rules are offered, and what guards cost."""

import compileall
import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import django

import openmemo
from bench import corpus
from bench.commands import ALWAYS, TOOL
from bench.harness import Timer, serving, table
from bench.judge import DATA, lines, share
from bench.rule_loader import load_rules
from bench.rulefile_commands import commands_in_rule_files
from bench.server import OPENMEMO
from bench.texts import texts
from openmemo.guards.calls import Call
from openmemo.guards.disk import LocalDisk
from openmemo.guards.form import as_line, from_line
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


def time_added() -> None:
    """Two servers have the same 500 rules, and 200 of one's have a guard. Their hooks run in turn."""
    rules = [{"content": text, "tags": [f"skill:s{n % 50}x"] * (n >= ALWAYS)} for n, text in enumerate(texts(500))]
    forms = ["deny command: tool{0} drop --force|-f", "ask command: git push team{0}/*", "deny path: part{0}/gen/**"]
    forms += ["warn path: *.kind{0}", "deny tool: mcp__service{0}__*"]
    guards = [{"guards": [from_line(forms[n % len(forms)].format(n))]} for n in range(200)]
    edit = TOOL | {"tool_name": "Edit", "tool_input": {"file_path": "src/pay.py"}}
    remove = TOOL | {"tool_input": {"command": "git status && rm -r scratch > log.txt"}}
    compileall.compile_dir(openmemo.__path__[0], quiet=1)
    with serving() as plain, serving() as guarded, tempfile.TemporaryDirectory() as folder:
        load_rules(plain, rules)
        load_rules(guarded, [*(rule | more for rule, more in zip(rules, guards, strict=False)), *rules[len(guards) :]])
        rows = []
        for name, event in {"A command": TOOL, "An edit": edit, "A command that removes a folder": remove}.items():
            without, with_guards = Timer(), Timer()
            for timer, server in [(without, plain), (with_guards, guarded)] * 80:
                options: dict[str, Any] = {"input": json.dumps(event).encode(), "capture_output": True, "check": True}
                timer(subprocess.run, [OPENMEMO, "hook", "claude-code"], env=server.environment, cwd=folder, **options)
            added = with_guards.median / without.median - 1
            rows.append([name, f"{without.median:.0f} ms", f"{with_guards.median:.0f} ms", f"{added:.0%}"])
    table(["Tool call", "No guard", "200 guards", "Added"], rows)


@click.command(help=__doc__)
@corpus.folder_argument
@click.option("--part", type=click.Choice(["measured", "development"]), default="measured", show_default=True)
@click.option("--verbose", is_flag=True, help="Print each mistake, and each offer beside its rule.")
@click.option("--timed", is_flag=True, help="Only time the hook.")
def main(folder: Path, part: str, verbose: bool, timed: bool) -> None:
    if timed:
        return time_added()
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
    table(
        ["Rules with an offer", "Offers"],
        [[f"{sum(bool(row[2]) for row in found)} of {len(found)}", sum(len(row[2]) for row in found)]],
    )


if __name__ == "__main__":
    main()
