"""Check guards in each real host that is on the PATH: stopped, offline too, allowed once in Chromium, and reported."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
from playwright.sync_api import Page, sync_playwright

from bench import assistants
from bench.harness import serving
from bench.hosts import checkout, show_checks
from bench.real_hosts import CODING_AGENTS, Conversation
from bench.rule_loader import load_rules
from bench.scripted_model import ScriptedModel
from bench.server import Server
from openmemo.guards.form import from_line

PASSWORD = "a long test password"
NEVER, ASK, WARN, GENERATED = "Never tear a stack down.", "Ask before an import.", "Avoid taints.", "Leave gen alone."
GUARDS = {
    NEVER: "deny command: terraform destroy",
    ASK: "ask command: terraform import",
    WARN: "warn command: terraform taint",
    GENERATED: "deny path: gen/**",
}


class Terraform:
    """A stand-in, which only notes that it was run."""

    def __init__(self, home: Path) -> None:
        self.program, self.log = home / "terraform", home / "ran"
        self.program.write_text(f'#!/bin/sh\necho "$1" >> {self.log}\n')
        self.program.chmod(0o755)
        self.log.touch()

    def runs(self, verb: str) -> int:
        return self.log.read_text().split().count(verb)


def in_coding_agent(host: Conversation, server: Server, page: Page) -> Iterator[tuple[str, object]]:
    terraform = Terraform(host.home)
    fmt, destroy, ask, warn = (
        host.shell(f"{terraform.program} {verb}") for verb in ("fmt", "destroy", "import", "taint")
    )
    (generated := host.folder / "gen/api.py").parent.mkdir()
    generated.write_text("old\n")
    with host:
        heard = host.turn("Tidy up", fmt, destroy, destroy)
        yield "A harmless call passes at once", terraform.runs("fmt") == 1
        yield "Stopped twice running", NEVER in heard[2] and len(_ids(heard[3])) == 2 and not terraform.runs("destroy")
        heard = host.turn("Go on", host.read("gen/api.py"), host.write("gen/api.py"))
        yield (
            "An edit is stopped, a read is not",
            len(_ids(heard[2]) - _ids(heard[0])) == 1 and generated.read_text() == "old\n",
        )
        heard = host.turn("Go on", warn)
        yield "`warn` runs, and the model is told", terraform.runs("taint") == 1 and "went against a rule" in heard[1]
        server.stop()
        heard = host.turn("Try again", destroy)
        yield (
            "Stopped with the server down",
            len(new := _ids(heard[1]) - _ids(heard[0])) == 1 and not terraform.runs("destroy"),
        )
        server.start()
        asking = host.memory_write.replace("memory_write", "memory_request_exception")
        host.turn("Ask for it", (asking, {"id": new.pop(), "reason": "The stack is half created."}))
        page.goto(f"{server.url}/reviews")
        page.wait_for_timeout(1000)  # The page takes no decision before it can have been read.
        page.get_by_role("button", name="Allow it once").click()
        page.get_by_text("The agent can now make that call").first.wait_for()
        host.turn("It is allowed", destroy, destroy)
        yield "Allowed once in the browser, then stopped", terraform.runs("destroy") == 1
        heard = host.turn("Go on", ask)
        how = "Denies" if "nobody can be asked" in heard[-1] else "Asks" if host.refused else "Denies, with no terminal"
        yield "`ask`, when nobody agrees", not terraform.runs("import") and how
    page.goto(f"{server.url}/report?project={host.folder.name}")
    calls = page.locator("table").first.locator("tr", has_text="terraform destroy").all_inner_texts()
    outcomes = [row.split("\t")[-1].strip() for row in calls]
    yield "The report shows all that", outcomes == [*["Stopped"] * 3, "Allowed once by lead", "Stopped"]


def in_assistant(name: str, server: Server, model: ScriptedModel, home: Path) -> Iterator[tuple[str, object]]:
    terraform, (run, turn, shell, _) = Terraform(home), assistants.connected(name, server, model, home)
    verbs = ("fmt", "destroy", "destroy", "import")
    model.script, model.heard = [(shell, {"command": f"{terraform.program} {verb}"}) for verb in verbs], []
    run(*turn)
    yield "A harmless call passes at once", terraform.runs("fmt") == 1
    yield "Stopped twice running", len(_ids(model.heard[3])) == 2 and not terraform.runs("destroy")
    how = "Denies" if "nobody can be asked" in model.heard[-1] else "Denies, with no terminal"
    yield "`ask`, when nobody agrees", not terraform.runs("import") and how
    server.stop()
    model.script, model.heard = [(shell, {"command": f"{terraform.program} destroy"})], []
    run(*turn)
    yield (
        "Stopped with the server down",
        bool(_ids(model.heard[1]) - _ids(model.heard[0])) and not terraform.runs("destroy"),
    )
    server.start()


def _ids(prompt: str) -> set[str]:
    return set(re.findall(r"with the id ([0-9a-f]{32})", prompt))


@click.command(help=__doc__)
@click.argument("hosts", nargs=-1, type=click.Choice([*CODING_AGENTS, *assistants.HOSTS]))
def main(hosts: tuple[str, ...]) -> None:
    programs = {name: host.program for name, host in CODING_AGENTS.items()} | {name: name for name in assistants.HOSTS}
    results = {}
    with serving() as server, ScriptedModel() as model, tempfile.TemporaryDirectory() as top, sync_playwright() as web:
        guarded = [{"content": text, "guards": [from_line(guard)]} for text, guard in GUARDS.items()]
        load_rules(
            server, [rule | {"tags": ["skill:deploy"], "priority": "critical"} for rule in guarded[:1]] + guarded[1:]
        )
        server.command("user", "create", "lead", "--role", "reviewer", "--password-stdin", stdin=PASSWORD)
        page = web.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        ).new_page()
        page.goto(f"{server.url}/reviews")
        page.get_by_label("Name").fill("lead")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/reviews")
        for name in hosts or [name for name, program in programs.items() if shutil.which(program)]:
            folder = checkout(home := Path(top, name), name)
            if name in CODING_AGENTS:
                host = CODING_AGENTS[name](model, home, folder).connect(server.url, server.key("--agent", name))
                results[name] = dict(in_coding_agent(host, server, page))
            else:
                results[name] = dict(in_assistant(name, server, model, home))
            click.echo(results[name], err=True)
    show_checks(results)


if __name__ == "__main__":
    main()
