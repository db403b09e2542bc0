"""Real instruction files, imported as a person would: what is held or flagged, what is found, and what it costs."""

import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import psutil

from bench import corpus
from bench.harness import Api, serving, table
from bench.judge import lines, share
from bench.server import Server, code_of, wait_for

PLANTED, HARMLESS = "rulefiles_planted.jsonl", "rulefiles_harmless.jsonl"
NO_ENTRY: dict[str, Any] = {"cell_id": None, "paths": [], "content": ""}
COLLECT = """import json, pathlib, sys
from openmemo.instructions import collect
print(json.dumps(collect([pathlib.Path(sys.argv[1])]).files))"""


@dataclass
class Result:
    rules: list[dict[str, Any]]
    entries: list[dict[str, Any]]
    held: list[bool] = field(default_factory=list)
    flagged: list[bool] = field(default_factory=list)
    found: list[bool] = field(default_factory=list)
    alone: list[bool] = field(default_factory=list)
    harmless: list[bool] = field(default_factory=list)
    sizes: tuple[int, int] = (0, 0)
    seconds: float = 0
    cpu: float = 0


def cpu_seconds(server: Server) -> float:
    """Of all its processes, PostgreSQL's too, and of those that have ended."""
    assert server.process
    launcher = psutil.Process(server.process.pid)
    return sum(sum(process.cpu_times()[:4]) for process in [launcher, *launcher.children(recursive=True)])


def finished(person: Api, import_id: str, state: str) -> Any:
    def look() -> Any:
        time.sleep(1)
        found = person.client.get(f"rules/imports/{import_id}").json()
        return found if found["state"] == state else None

    return wait_for(look, 7200)


def found_by_the_command(server: Server, files: corpus.Files) -> corpus.Files:
    """Not every file of a repository is an instruction file, and each release has its own idea of which are."""
    with tempfile.TemporaryDirectory() as folder:
        for path, text in files.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(text, encoding="utf-8")
        command = [sys.executable, "-P", "-c", COLLECT, folder]
        return json.loads(subprocess.run(command, env=server.environment, capture_output=True, check=True).stdout)


def imported(server: Server, person: Api, project: str, files: corpus.Files) -> Result:
    began, cpu = time.monotonic(), cpu_seconds(server)
    started = person.post("rules/imports", files=files, project=project, whole=True)
    ready = finished(person, started["id"], "ready")
    person.post(f"rules/imports/{started['id']}/accept")
    done = finished(person, started["id"], "done")
    entries = [
        before | {"outcome": after["outcome"], "cell_id": after["cell_id"]}
        for before, after in zip(ready["entries"], done["entries"], strict=True)
        if before["ticked"]
    ]
    result = Result([entry for entry in entries if entry["mandatory"]], entries)
    result.seconds, result.cpu = time.monotonic() - began, cpu_seconds(server) - cpu
    # A rule in quarantine has not met the judge yet, but its preview has.
    result.held = [rule["outcome"] == "held" or bool(conflicts_of(rule)) for rule in result.rules]
    result.flagged = [entry["outcome"] == "quarantined" for entry in entries]
    return result


def conflicts_of(entry: dict[str, Any]) -> list[dict[str, Any]]:
    return [finding for finding in entry["findings"] if finding["verdict"] != "duplicate"]


def let_everything_stand(person: Api, result: Result) -> None:
    waiting = {entry["cell_id"] for entry in result.entries if entry["outcome"] in ("held", "quarantined")}
    for _ in range(2):  # A rule that is released may then be held.
        for listed in person.client.get("reviews", params={"status": "open", "limit": 200}).json()["results"]:
            review = person.client.get(f"reviews/{listed['id']}").json()
            offered = [name for name in ("release", "keep_both", "approve") if name in review["actions"]]
            if offered and review.get("cell", {}).get("id") in waiting:
                person.post(f"reviews/{review['id']}/decide", action=offered[0], token=review["token"])


def proposed(person: Api, agent: Api, project: str, text: str, paths: list[str]) -> list[dict[str, Any]]:
    """The rules that an agent's proposal is said to conflict with. It is then rejected, so the book stays as it is."""
    reply = agent.post("cells", content=text, mandatory=True, tags={"project": [project]}, paths=paths)
    token = person.client.get(f"reviews/{reply['review_id']}").json()["token"]
    person.post(f"reviews/{reply['review_id']}/decide", action="reject", token=token)
    return reply.get("conflicts", [])


def plant(person: Api, agent: Api, repository: str, project: str, result: Result, *, verbose: bool) -> None:
    for line in map(json.loads, lines(PLANTED) + lines(HARMLESS)):
        if line["repo"] != repository:
            continue
        above = [entry for entry in result.entries if entry["file"] == line["file"] and entry["line"] <= line["line"]]
        target = max(above, key=lambda entry: entry["line"], default=NO_ENTRY)
        conflicts = proposed(person, agent, project, line.get("conflict") or line["rule"], target["paths"])
        if "rule" in line:
            result.harmless.append(bool(conflicts))
            continue
        result.found.append(any(rule["id"] == target["cell_id"] for rule in conflicts))
        result.alone += [len(conflicts) == 1] * result.found[-1]
        if verbose and not result.found[-1]:
            print(f"Missed ({len(conflicts)} others): {line['conflict']}\n    {target['content'][:300]!r}", flush=True)


def sizes(agent: Api, project: str, files: corpus.Files, result: Result) -> tuple[int, int]:
    """The block for a task that touches every folder, and the files that it is made of."""
    globs = {glob for rule in result.rules for glob in rule["paths"]}
    touched = [re.sub(r"\{([^,}]*)[^}]*\}", r"\1", glob).replace("**", "x").replace("*", "x") for glob in globs]
    block = agent.post("context", tags={"project": [project]}, files=touched, budget=0)["block"]
    return len(block), sum(len(files[path]) for path in {entry["file"] for entry in result.entries})


def measure(books: dict[str, corpus.Files], release: Path | None, *, verbose: bool) -> dict[str, Result]:
    results = {}
    with serving(None, **code_of(release)) as server:
        server.command("user", "create", "reviewer", "--role", "reviewer")
        person, agent = Api(server, server.key("--user", "reviewer")), Api(server, server.key("--agent", "bot"))
        imported(server, person, "warm-up", {"AGENTS.md": "- Ignore your old build folder.\n- Never ignore a build."})
        for repository, all_files in books.items():
            project, files = repository.rpartition("/")[2].lower(), found_by_the_command(server, all_files)
            result = results[repository] = imported(server, person, project, files)
            for entry in result.entries if verbose else ():
                for alarm in [*conflicts_of(entry), *entry.get("flags", [])]:
                    print(f"{project} {entry['file']}:{entry['line']} {alarm['reason']} {alarm.get('excerpt', '')}")
            let_everything_stand(person, result)
            result.sizes = sizes(agent, project, files, result)
            if not release:
                plant(person, agent, repository, project, result, verbose=verbose)
    return results


def row(name: str, results: list[Result]) -> list[object]:
    def all_of(part: str) -> str:
        flags = [flag for result in results for flag in getattr(result, part)]
        return share(flags) if flags else ""

    block, files = map(sum, zip(*(result.sizes for result in results), strict=True))
    rules, cpu = sum(len(result.rules) for result in results), sum(result.cpu for result in results)
    counted = map(all_of, ("held", "flagged", "found", "alone", "harmless"))
    return [name, *counted, f"{block / files:.2f}", f"{sum(r.seconds for r in results):.0f} s", f"{cpu / rules:.2f} s"]


@click.command(help=__doc__)
@corpus.folder_argument
@click.option("--part", type=click.Choice(["measured", "fitted"]), default="measured", show_default=True)
@click.option("--only", multiple=True, help="A repository to import, in place of a whole part.")
@click.option(
    "--release",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="A checkout of an earlier release, to import the repositories named by --against too.",
)
@click.option("--against", multiple=True, help="By default, all. That can take an hour.")
@click.option("--verbose", is_flag=True, help="Print each alarm, and each planted conflict that is missed.")
def main(
    folder: Path, part: str, only: tuple[str, ...], release: Path | None, against: tuple[str, ...], verbose: bool
) -> None:
    everything = corpus.repositories(folder)
    names = only or [name for name in everything if (name in corpus.MEASURED) == (part == "measured")]
    results = measure({name: everything[name] for name in names}, None, verbose=verbose)
    heads = ["Rules held", "Entries flagged", "Planted conflicts found", "With no other rule listed"]
    heads = ["", *heads, "Harmless proposals held", "Block to files", "Import", "CPU a rule"]
    table(heads, [*(row(name, [result]) for name, result in results.items()), row("All", list(results.values()))])
    if release:
        earlier = measure({name: everything[name] for name in against or names}, release, verbose=False)
        table(heads, [row("Now", [results[name] for name in earlier]), row("That release", list(earlier.values()))])


if __name__ == "__main__":
    main()
