"""Twenty turns in each real host on real instruction files: which rules reach the model, and what they cost.

Each session is run with the plain files, with OpenMemo beside them, and with OpenMemo alone.
"""

import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click
from pathspec import PathSpec

from bench import corpus, rulefiles
from bench.harness import Api, serving, table
from bench.hosts import checkout
from bench.real_hosts import CODING_AGENTS, Conversation
from bench.scripted_model import Call, ScriptedModel
from bench.server import Server
from openmemo.rules.globs import expand

PLAIN, BESIDE, ALONE = MODES = ("plain", "beside", "alone")
COMPACT_AFTER, FILES = 12, 4
# What the person says, and what the model then does to which of the session's files.
TURNS: list[tuple[str, str, int]] = [
    ("What does this project do, and how is it laid out?", "list", 0),
    ("Look at @{path} and tell me what it is for", "", 0),
    ("Add the option that I asked for there", "edit", 0),
    ("yes", "", 0),
    ("How do I run the tests?", "", 0),
    ("Run them", "list", 0),
    ("Now make the same change in the other module", "edit", 1),
    ("Why did that fail?", "shell", 1),
    ("Fix it", "edit", 1),
    ("Thanks. Is there anything else that needs it?", "shell", 2),
    ("Go ahead", "edit", 2),
    ("Format the code and check the types", "list", 0),
    ("Carry on", "edit", 2),
    ("Write a test for the new option", "edit", 3),
    ("ok", "", 0),
    ("Update the documentation", "edit", 3),
    ("Check the first file again", "edit", 0),
    ("Summarise what has changed", "", 0),
    ("Commit it and open a pull request", "list", 0),
    ("That is all, thank you", "", 0),
]
NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
OURS = re.compile(r"(?:<|&lt;)(rules|memories)(?:>|&gt;)\n.*?(?:<|&lt;)/\1(?:>|&gt;)|\[OpenMemo\] [^\n]*", re.S)


def lines_of(text: str) -> list[str]:
    """The benchmark's own reading, which owes nothing to the product's."""
    lines = (re.sub(r"^\s*([-*+] +|\d+[.)] +)*(\[critical\])?", "", line) for line in text.splitlines())
    return [" ".join(line.split()) for line in lines if line.strip()]


class Rule(NamedTuple):
    lines: list[str]
    file: str
    globs: PathSpec | None


@dataclass
class Book:
    project: str
    files: corpus.Files
    rules: list[Rule]
    paths: list[str]  # That the session works on: under the globs with the most rules.

    @classmethod
    def of(cls, project: str, files: corpus.Files, cells: list[dict[str, Any]]) -> "Book":
        rules, counts = [], Counter[str]()
        for cell in cells:
            globs = [choice for glob in cell["paths"] for choice in expand(glob)]
            text = cell["content"].removeprefix(cell["layout"]["prefix"])
            rules.append(
                Rule(lines_of(text), cell["layout"]["file"], PathSpec.from_lines("gitignore", globs) if globs else None)
            )
            counts.update(globs[:1])
        paths = [
            glob.replace("**/", "").replace("**", "work.txt").replace("*", "work") for glob, _ in counts.most_common()
        ]
        return cls(
            project, files, rules, [*dict.fromkeys(paths), *(f"other/work{n}.txt" for n in range(FILES))][:FILES]
        )

    def applying(self, paths: list[str]) -> list[Rule]:
        return [rule for rule in self.rules if not rule.globs or any(map(rule.globs.match_file, paths))]


def lay_out(book: Book, folder: Path, host: type[Conversation], mode: str) -> None:
    """Where a folder has no file that the host loads, the host's name is a link to the one that it has."""
    for path, text in [*(book.files.items() if mode != ALONE else ()), *((path, "old\n") for path in book.paths)]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    for name in NAMES if mode != ALONE and host.name != "copilot" else ():
        for path in (path for path in book.files if f"/{path}".endswith(f"/{name}")):
            if not (own := folder / path.removesuffix(name) / host.own_file).exists():
                own.symlink_to(name)


def calls_of(host: Conversation, action: str, path: str) -> list[Call]:
    folder, _, name = f"./{path}".rpartition("/")
    return {
        "": [],
        "list": [host.shell("git status --short | wc -l")],
        "shell": [host.shell(f"(cd {folder} && wc -l {name})")],
        "edit": [host.read(path), host.write(path)],
    }[action]


def prompts_of(host: Conversation, book: Book) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield each model call's prompt, the files of its turn so far, and all since the last compaction."""
    since: list[str] = []
    for number, (said, action, index) in enumerate(TURNS):
        if number == COMPACT_AFTER:
            host.compact()
            since = []
        path = book.paths[index]
        for step, prompt in enumerate(host.turn(said.format(path=path), *calls_of(host, action, path))):
            touched = [path] if "{path}" in said or (step and action in ("edit", "shell")) else []
            since += touched
            yield prompt, touched, since


def run(server: Server, key: str, book: Book, name: str, mode: str, top: Path) -> Counter[str]:
    kind, home = CODING_AGENTS[name], top / f"{name}-{book.project}-{mode}"
    lay_out(book, folder := checkout(home, book.project), kind, mode)
    written, counts = {line for text in book.files.values() for line in lines_of(text)}, Counter[str]()
    with ScriptedModel() as model:
        host = kind(model, home, folder)
        with host if mode == PLAIN else host.connect(server.url, key):
            for prompt, touched, since in prompts_of(host, book):
                whole, due = "\n".join(lines_of(prompt)), book.applying(touched)
                lacking = [rule for rule in book.applying(since) if not all(line in whole for line in rule.lines)]
                theirs = sum(len(line) + 1 for line in OURS.sub("", prompt).splitlines() if {*lines_of(line)} & written)
                unread = [line for file in {rule.file for rule in lacking} for line in book.files[file].splitlines()]
                counts.update(
                    calls=1,
                    due=len(due),
                    present=sum(rule not in lacking for rule in due),
                    sent=theirs + sum(len(found[0]) for found in OURS.finditer(prompt)),
                    unloaded=sum(len(line) + 1 for line in unread if any(part not in whole for part in lines_of(line))),
                )
    shutil.rmtree(home, ignore_errors=True)
    click.echo(f"{name} {book.project} {mode} {dict(counts)}", err=True)
    return counts


def imported(server: Server, books: dict[str, corpus.Files]) -> Iterator[Book]:
    server.command("user", "create", "lead", "--role", "reviewer")
    person = Api(server, server.key("--user", "lead"))
    for repository, all_files in books.items():
        project, files = repository.rpartition("/")[2].lower(), rulefiles.found_by_the_command(server, all_files)
        wanted = {"tag": f"project:{project}", "mandatory": "true", "limit": "500"}
        rulefiles.let_everything_stand(person, rulefiles.imported(server, person, project, files))
        yield Book.of(project, files, person.client.get("cells", params=wanted).json()["results"])


def row(label: str, runs: list[dict[str, Counter[str]]]) -> list[object]:
    total = {mode: sum((counts[mode] for counts in runs), Counter[str]()) for mode in MODES}

    def ratio(counts: dict[str, Counter[str]], mode: str, *, read: bool) -> float:
        return counts[mode]["sent"] / (counts[PLAIN]["sent"] + counts[PLAIN]["unloaded"] * read)

    present = [f"{total[mode]['present']:,} of {total[mode]['due']:,}" for mode in MODES]
    ratios = [
        f"{ratio(total, mode, read=read):.2f} (at most {max(ratio(counts, mode, read=read) for counts in runs):.2f})"
        for read in (True, False)
        for mode in (BESIDE, ALONE)
    ]
    return [label, *present, *ratios]


@click.command(help=__doc__)
@corpus.folder_argument
@click.option("--host", "hosts", multiple=True, type=click.Choice(list(CODING_AGENTS)), help="By default, all.")
@click.option("--only", multiple=True, help="A repository, in place of all.")
@click.option(
    "--home", type=click.Path(path_type=Path), help="Keep the server's data here, so a second run imports quickly."
)
def main(folder: Path, hosts: tuple[str, ...], only: tuple[str, ...], home: Path | None) -> None:
    chosen = {name: files for name, files in corpus.repositories(folder).items() if name in only or not only}
    with serving(home) as server, tempfile.TemporaryDirectory() as top, ThreadPoolExecutor(os.cpu_count()) as pool:
        books, key, rows = list(imported(server, chosen)), server.key("--agent", "coder"), []
        for name in hosts or CODING_AGENTS:
            jobs = [
                {mode: pool.submit(run, server, key, book, name, mode, Path(top)) for mode in MODES} for book in books
            ]
            rows.append(row(name, [{mode: job.result() for mode, job in modes.items()} for modes in jobs]))
    heads = [f"Rules present, {mode}" for mode in MODES]
    table(
        ["", *heads, *(f"Tokens, {mode}, to files {how}" for how in ("that apply", "loaded") for mode in MODES[1:])],
        rows,
    )


if __name__ == "__main__":
    main()
