"""A program's name, and its arguments as options and operands."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

EXTENSIONS = (".exe", ".cmd", ".bat")
VERSIONED = ("python", "pip")
GIT_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"


class Arguments(NamedTuple):
    options: dict[str, str]  # Short ones singly, as `-r` and `-f`. One that takes no value has "".
    operands: list[str]

    def has(self, names: str) -> bool:
        return not self.options.keys().isdisjoint(names.split())

    def value(self, names: str) -> str:
        return next((self.options[name] for name in names.split() if self.options.get(name)), "")


def parse(words: Sequence[str], valued: str = "", *, in_order: bool = False) -> Arguments:
    """`valued` names the options that take a value. With `in_order`, the first operand ends the options."""
    options: dict[str, str] = {}
    operands: list[str] = []
    rest, takes_value = iter(words), valued.split()
    for word in rest:
        name, equals, value = word.partition("=")
        if word == "--":
            operands += rest
        elif word == "-" or not word.startswith("-"):
            operands += [word, *rest] if in_order else [word]
        elif word.startswith("--"):
            options[name] = next(rest, "") if name in takes_value and not equals else value
        else:
            for place, letter in enumerate(word[1:], 2):
                options[f"-{letter}"] = ""
                if f"-{letter}" in takes_value:
                    options[f"-{letter}"] = word[place:] or next(rest, "")
                    break
    return Arguments(options, operands)


def file_name(word: str) -> str:
    """`/usr/bin/pip3`, `pip3.exe` and `pip3@24` are all `pip3`."""
    name = word.replace("\\", "/").rpartition("/")[2].partition("@")[0]
    return name[:-4].lower() if name.lower().endswith(EXTENSIONS) else name


def program_of(word: str) -> str:
    """As `file_name`, and `pip3.12` is `pip`."""
    plain = (name := file_name(word)).rstrip("0123456789.")
    return plain if plain in VERSIONED else name


def joined(folder: str, path: str) -> str:
    """Join a path to a folder. One that begins with `~` or a variable has a root of its own."""
    return posixpath.normpath(path if path.startswith(("~", "$")) else posixpath.join(folder, path))
