"""Check each real host that is on the PATH, in a home of its own, with a scripted model on loopback."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from bench import assistants
from bench.assistants import ALWAYS, CRITICAL, NOTE, PROMPT, TASK
from bench.harness import Api, serving, table
from bench.real_hosts import CODING_AGENTS, Conversation
from bench.rule_loader import load_rules
from bench.scripted_model import ScriptedModel
from bench.server import OPENMEMO, Server
from bench.texts import texts

IN_FILE, WITHDRAWN, BY_PATH = "Write dates as `<year>-<month>`.", "Indent with tabs.", "Round each line & not the sum"
MANY = [f"Rule {number}: {text}" for number, text in enumerate(texts(3000))]
SIZE, SIZE_BY_PATH = 100_000, 25_000


def up_to(size: int, rules: list[str]) -> list[str]:
    return [rule for rule in rules if (size := size - len(rule)) > 0]


LARGE, LARGE_BY_PATH = up_to(SIZE, MANY), up_to(SIZE_BY_PATH, MANY[::-1])


def checkout(home: Path, project: str) -> Path:
    (folder := home / project).mkdir(parents=True)
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / ".openmemo.toml").write_text(f'project = "{project}"\n')
    return folder


def small_book(host: Conversation, server: Server, key: str) -> Iterator[tuple[str, object]]:
    (host.folder / host.own_file).write_text(f"# Notes\n\n* {IN_FILE}\n* {WITHDRAWN}\n")
    for path in ("billing/pay.py", "ledger/book.py"):
        (host.folder / path).parent.mkdir()
        (host.folder / path).write_text("old\n")
    with host:
        risky = host.shell(f"echo terraform apply >> {host.home}/ran")
        heard = host.turn(PROMPT, risky, risky, (host.memory_write, {"content": NOTE}))
        ran = (host.home / "ran").read_text().splitlines()
        yield "Rule in the first model call", ALWAYS in heard[0] and CRITICAL not in heard[0]
        yield "Call denied once", CRITICAL in heard[1] and len(ran) == 1
        yield "Memory written", assistants.has_note(server, key)
        yield "Rule for an `@path`", BY_PATH not in heard[-1] and BY_PATH in host.turn("See @billing/pay.py now")[0]
        heard = host.turn("Go on", host.shell("cd ledger && cat book.py"))
        yield "25,000 characters for one tool call", all(rule in heard[1] for rule in LARGE_BY_PATH)
        [last] = host.turn("yes")
        yield "Each rule once", [last.count(rule) for rule in (ALWAYS, BY_PATH, IN_FILE)] == [1, 1, 1]
        yield "Told of the file's withdrawn line", last.count(f'no longer binds you: "{WITHDRAWN}"') == 1
    yield "`connect --check`", "Rules arrive" in host.run(OPENMEMO, "connect", "--check", host.name)
    host.run(OPENMEMO, "disconnect", host.name)
    with type(host)(host.model, host.home, host.folder) as again:
        yield (
            "`disconnect`",
            ALWAYS not in again.turn(PROMPT)[0] and "openmemo" not in json.dumps(host.model.requests[-1]["tools"]),
        )


def large_book(host: Conversation) -> Iterator[tuple[str, object]]:
    def whole(prompt: str) -> bool:
        return all(rule in prompt for rule in LARGE)

    with host:
        yield "100,000 characters in the first call", whole(host.turn(PROMPT)[0])
        heard = host.turn("Get help", host.delegate(TASK))
        time.sleep(3)  # It may run behind.
        of_subagent = [prompt for prompt in heard if TASK in prompt and PROMPT not in prompt]
        yield "All in a subagent", bool(of_subagent) and all(map(whole, of_subagent))
        host.compact()
        [after] = host.turn("Go on")
        yield "All after compaction, once", whole(after) and after.count(LARGE[0]) == 1


def check(name: str, server: Server, model: ScriptedModel, top: Path) -> dict[str, object]:
    if name in assistants.HOSTS:
        (top / name).mkdir()
        return assistants.check(name, server, model, top / name)
    key, homes = server.key("--agent", name), {book: top / f"{name}-{book}" for book in ("small", "large")}
    small, large = (
        CODING_AGENTS[name](model, home, checkout(home, book)).connect(server.url, key) for book, home in homes.items()
    )
    version = small.run(small.program, "--version").splitlines()[0]
    return {"Version": version, **dict(small_book(small, server, key)), **dict(large_book(large))}


def load(server: Server) -> None:
    small, large = {"tags": ["project:small"]}, {"tags": ["project:large"]}
    rules: list[dict[str, Any]] = [
        {"content": ALWAYS},
        {"content": CRITICAL, "tags": ["skill:deploy"], "priority": "critical"},
    ]
    rules += [{"content": IN_FILE, **small}, {"content": BY_PATH, "paths": ["billing/**"], **small}]
    rules += [{"content": rule, "paths": ["ledger/**"], **small} for rule in LARGE_BY_PATH]
    load_rules(server, [{"content": WITHDRAWN, **small}, *rules, *({"content": rule, **large} for rule in LARGE)])
    server.command("user", "create", "lead", "--role", "reviewer")
    person = Api(server, server.key("--user", "lead")).client
    person.delete(f"cells/{person.get('cells').json()['results'][0]['id']}").raise_for_status()


@click.command(help=__doc__)
@click.argument("hosts", nargs=-1, type=click.Choice([*CODING_AGENTS, *assistants.HOSTS]))
def main(hosts: tuple[str, ...]) -> None:
    programs = {name: host.program for name, host in CODING_AGENTS.items()} | {name: name for name in assistants.HOSTS}
    results = {}
    with serving() as server, ScriptedModel() as model, tempfile.TemporaryDirectory() as top:
        load(server)
        for name in hosts or [name for name, program in programs.items() if shutil.which(program)]:
            results[name] = check(name, server, model, Path(top))
            click.echo(results[name], err=True)
    show_checks(results)


def show_checks(results: dict[str, dict[str, object]]) -> None:
    checks = dict.fromkeys(check for result in results.values() for check in result)
    words: dict[object, object] = {True: "Yes", False: "No", None: ""}
    rows = [
        [check, *(words.get(result.get(check), result.get(check)) for result in results.values())] for check in checks
    ]
    table(["", *results], rows)


if __name__ == "__main__":
    main()
