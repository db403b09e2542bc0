"""Whether a repository defines the script, target or recipe that a command runs."""

import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from openmemo.checks.checkouts import Checkout
from openmemo.checks.paths import PLACEHOLDER
from openmemo.shell.options import parse, program_of
from openmemo.shell.wrappers import UV

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

NAME = re.compile(r"[A-Za-z_][\w:./-]*(?<![:.])")
NODE_VALUED = "-C -F -w --dir --filter --cwd --prefix --workspace"
# Those of pnpm and yarn themselves, and programs whose package has another name.
NOT_SCRIPTS = """add approve-builds audit bin cache catalog check ci config constraints create dedupe deploy dlx
    doctor env exec explain fetch global help i import info init install licenses link list ln login logout ls node npm
    outdated pack patch patch-commit plugin prune publish rb rebuild recursive remove rm root run self-update set setup
    store un uninstall unlink unplug up update upgrade upgrade-interactive version view why workspace workspaces tsc
    changeset"""
STAND_INS = ("tool", "command", "cmd", "script", "task", "target", "recipe")
ALWAYS_THERE = """python pip bash sh make just git env which ruff mypy pytest ty black tox nox coverage pre-commit prek
    pyright ipython jupyter uv poetry node npm npx cargo maturin"""
MAKE_TARGET = re.compile(r"(?m)^([^\s#:=][^#:=\n]*?)\s*&?::?(?!=)")
RECIPE = re.compile(r"(?m)^(?:alias\s+([\w-]+)\s*:=|mod\??\s+([\w-]+)|@?([\w-]+)(?:\s[^\n]*?)?:(?!=))")
TASK_TABLES = ["project.scripts", "project.gui-scripts", "tool.poetry.scripts", "tool.pdm.scripts", "tool.poe.tasks"]
TASK_TABLES += ["tool.rye.scripts", "tool.taskipy.tasks"]


class Definitions:
    """Of the whole repository together: a rule seldom says which package it means."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout

    def missing(self, words: Sequence[str]) -> tuple[str, str] | None:
        """Return the name that is not defined, and what it was looked for as."""
        program, rest = program_of(words[0]), words[1:]
        if program in ("npm", "pnpm", "yarn", "bun"):
            return self._script(program, rest)
        if program == "make":
            return self._target(rest)
        if program == "just":
            own = parse(rest, "-f -d --justfile --working-directory", in_order=True)
            name = "" if own.options else _name_in(own.operands).partition("::")[0]
            return (name, "recipe in any justfile") if name and not _fits(name, self.recipes) else None
        if program == "poe" or (program in ("uv", "poetry", "pdm", "rye", "hatch") and list(rest[:1]) == ["run"]):
            return self._task(program, rest if program == "poe" else rest[1:])
        return None

    def _script(self, program: str, arguments: Sequence[str]) -> tuple[str, str] | None:
        own = parse(arguments, NODE_VALUED, in_order=True)
        verb, *rest = own.operands or [""]
        if verb in ("run", "run-script"):
            name = _name_in(parse(rest, NODE_VALUED, in_order=True).operands)
        elif program in ("pnpm", "yarn"):
            name = "" if verb in NOT_SCRIPTS.split() else _name_in([verb])
        else:
            name = verb if (program, verb) == ("npm", "test") else ""
        scripts, packages = self.node
        is_program = program != "npm" and (re.search(r"\.\w+$|/", name) or _is_from(name, packages))
        return (name, "script in any package.json") if name and not (is_program or name in scripts) else None

    def _target(self, arguments: Sequence[str]) -> tuple[str, str] | None:
        own = parse(arguments, "-C -f -I --directory --file")
        elsewhere = "-C --directory -f --file"
        if own.has(elsewhere) and not self.checkout.has(own.value(elsewhere).rstrip("/")):
            return None  # It is a build's.
        name = _name_in([word for word in own.operands if "=" not in word and not word.isdecimal()])
        return (name, "target in any Makefile") if name and not _fits(name, self.targets) else None

    def _task(self, program: str, arguments: Sequence[str]) -> tuple[str, str] | None:
        own = parse(arguments, UV, in_order=True)
        name = _name_in(own.operands).rpartition(":")[2]
        if not name or own.has("--with -w -m --module --with-requirements --no-project") or re.search(r"[./]", name):
            return None
        tasks, packages = self.python
        is_program = program != "poe" and (program_of(name) in ALWAYS_THERE.split() or _is_from(name, packages))
        return None if is_program or name in tasks else (name, "script or dependency in any pyproject.toml")

    @cached_property
    def node(self) -> tuple[set[str], set[str]]:
        """The scripts, and the words in the dependencies' names."""
        scripts, packages = set[str](), set[str]()
        for path in self.checkout.named(r"package\.json"):
            with suppress(ValueError, RecursionError):
                written = json.loads(self.checkout.read(path))
                scripts |= {*_keys(written, "scripts"), *_keys(written, "bin")}
                names = [*_keys(written, "dependencies"), *_keys(written, "devDependencies")]
                packages |= {word for name in names for word in re.findall(r"[a-z\d]+", name)}
        return scripts, packages

    @cached_property
    def targets(self) -> set[str]:
        """As patterns. What a generator or a file from elsewhere may define is anything."""
        if self.checkout.named(r"CMakeLists\.txt|configure(\.ac)?|Makefile\.(am|in|PL)"):
            return {"*"}
        texts = [self.checkout.read(path) for path in self.checkout.named(r"(?i)(gnu)?makefile(\..+)?|.+\.(mk|make)")]
        included = (name for text in texts for name in re.findall(r"(?m)^-?s?include\s+(.+)", text))
        if any(
            ".env" not in name and not self.checkout.has_somewhere(name.strip().rpartition("/")[2]) for name in included
        ):
            return {"*"}
        names = (name for text in texts for found in MAKE_TARGET.findall(text) for name in found.split())
        # Sphinx's Makefile takes any target, and says nothing of the others.
        return {re.sub(r"\$[({].*[)}]|%", "*", name) for name in names if name != "%"} | self._caught(texts)

    @staticmethod
    def _caught(texts: list[str]) -> set[str]:
        catching = [text for text in texts if re.search(r"(?m)^%\s*:", text)]
        if any("sphinx" not in text.lower() for text in catching):
            return {"*"}
        return {"*html*", "clean", "linkcheck", "doctest", "latex*", "man", "epub", "gettext"} if catching else set()

    @cached_property
    def recipes(self) -> set[str]:
        texts = map(self.checkout.read, self.checkout.named(r"(?i)\.?justfile|.+\.just"))
        return {"".join(names) for text in texts for names in RECIPE.findall(text)}

    @cached_property
    def python(self) -> tuple[set[str], set[str]]:
        """The scripts and tasks, and the words in the dependencies' names."""
        tasks, packages, own = set[str](), set[str](), set[str]()
        for path in self.checkout.named(r"(pyproject|hatch|poe_tasks)\.toml"):
            with suppress(ValueError, RecursionError):
                written = tomllib.loads(text := self.checkout.read(path))
                tasks |= {name for table in (*TASK_TABLES, "tasks") for name in _keys(written, table)}
                for table in ("tool.hatch.envs", "envs"):
                    tasks |= {
                        name for env in _keys(written, table) for name in _keys(_at(written, table)[env], "scripts")
                    }
                own |= set(re.findall(r"[a-z\d]+", str(_at(written, "project.name") or "").lower()))
                listed = re.findall(r"""["']([A-Za-z][\w.-]*)\s*(?:["'\[<>=~!;@])""", text)
                # As Poetry has them.
                listed += re.findall(r"""(?m)^([\w.-]+)\s*=\s*["{](?:[\^~*>\d]|\s*version)""", text)
                packages |= {word for name in listed for word in re.findall(r"[a-z\d]+", name.lower())}
        for path in self.checkout.named(r".*requirements.*\.(txt|in)|setup\.(py|cfg)"):
            packages |= set(re.findall(r"[a-z\d]+", self.checkout.read(path).lower()))
        return tasks, packages - own


def _name_in(operands: Sequence[str]) -> str:
    name = "".join(operands[:1])
    stands_in = name in STAND_INS or name.isupper() or PLACEHOLDER.search(name)
    return name if NAME.fullmatch(name) and not stands_in else ""


def _fits(name: str, patterns: set[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _is_from(name: str, packages: set[str]) -> bool:
    """A package's program mostly begins with a word of its name, as `sphinx-build` does."""
    return ":" not in name and re.split(r"[-_]", name.lower())[0] in packages


def _at(written: Any, path: str) -> Any:
    for part in path.split("."):
        written = written.get(part) if isinstance(written, dict) else None
    return written


def _keys(written: Any, path: str) -> list[str]:
    return list(table) if isinstance(table := _at(written, path), dict) else []
