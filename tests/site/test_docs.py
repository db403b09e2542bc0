"""The manual, followed literally."""

import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from bench import papers
from bench.server import OPENMEMO, Server
from openmemo import Memory
from openmemo_site.config import Config, variable
from tests.cast import PASSWORD, R

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROJECT = {
    "AGENTS.md": "- Never push to main.\n",
    ".openmemo.toml": 'project = "shop"\n',
    "billing/pay.py": "def charge(order, amount):\n    return amount\n",
    "docs/returns.md": "# Returns\n\nDamaged goods are replaced.\n",
    "prices.csv": "item,price\nkettle,30\n",
    "deploy/app.yaml": "replicas: 2\n",
    "run": f'#!/bin/sh\nexec {OPENMEMO} "$@"\n',
}
# What the snippets take as given.
PRELUDE = """
import ast, asyncio, inspect, sys
from langchain_core.language_models import FakeListChatModel
from openmemo import Memory
given = {"memory": Memory(), "model": FakeListChatModel(responses=["Done"])}
done = eval(compile(sys.argv[1], "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), given)
inspect.iscoroutine(done) and asyncio.run(done)
"""


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"(?m)^#+ (.*)", page.read_text())
    }


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_every_setting_is_documented():
    listed = "".join((ROOT / "docs" / name).read_text() for name in ("configuration.md", "teams.md"))
    assert [field.name for field in fields(Config) if f"`{variable(field.name)}`" not in listed] == []


@pytest.mark.slow
def test_every_example_runs(tmp_path, new_home, models):
    project, user = tmp_path / "src/shop", {"HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
    for name, text in PROJECT.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    (project / "run").chmod(0o755)
    (project / "handbook").mkdir()
    for name in ("terms.pdf", "handbook/returns.pdf"):
        (project / name).write_bytes(papers.pdf([["Goods may be returned within a month."]]))
    with Server(new_home()).start() as server:
        server.command("user", "create", "lead", "--role", "admin", "--password-stdin", stdin=PASSWORD)
        lead = Memory(base_url=server.url, api_key=server.key("--user", "lead"), offline=False)
        lead.write(R, mandatory=True, tags={"skill": ["deploy"]})
        given = {"URL": server.url, "KEY": server.key("--agent", "reader"), "TOKEN": "hunter2"}
        given |= {
            "CELL_ID": lead.add("The build signs in with hunter2"),
            "PATH": f"{Path(OPENMEMO).parent}:{os.environ['PATH']}",
        }
        said, failed = {}, []
        for page in PAGES:
            for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text()):
                code = code.replace("http://127.0.0.1:8080", server.url)
                command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", PRELUDE, code]
                done = subprocess.run(
                    command,
                    cwd=project,
                    env=server.environment | user | given,
                    input="y\n",
                    capture_output=True,
                    text=True,
                )
                said[page.name] = said.get(page.name, "") + done.stdout + done.stderr
                failed += [f"{page.name}\n{code}{done.stdout[-900:]}{done.stderr[-900:]}"] * bool(
                    done.returncode or '"error":' in done.stdout
                )
    assert not failed, "\n".join(failed)
    assert "Never push to main." in said["README.md"]
    assert said["README.md"].count("Held. This waits for a person") == 2
    assert "It conflicts with: Never push to main." in said["README.md"]
