"""The syntax tree of a script."""

import re
from functools import cache
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

# What the grammar trips over, and a spelling of each that it reads. The last is a manual's <placeholder>.
RESPELLINGS = [
    (r"(<<-?\s*(['\"]?)\w+\2[^;\n]*);(?=.*\S)", r"\1 &&"),
    (r"(<<-?\s*(['\"]?)\w+\2[^&\n]{0,200})&[ \t]*\n", r"\1\n"),
    (r"((?:\d?>>?&? ?[^\s;|&<>]{1,200} ){1,3})(<<< ?(?:\"[^\"]*\"|'[^']*'|[^\s;|&]+))", r"\2 \1"),
    (r"<>", ">"),
    (r"(?<=\w)\$(?=[|;&)])", r"\\$"),
    (r" \\[<>] ", " != "),
    (r"(?<![^\s/])[!@+?*]\([^()\s]{1,200}\)", "*"),
    (r"(?<!<)<([A-Za-z][\w ./|-]{0,60})(?<! )>", r"'\1'"),
]


def tree_of(script: str) -> "Node":
    # It would take a line that begins with `\rm` for more of the line before, and a group after `time` for words.
    script = script.replace("\n\\", "\n \\")
    script = re.sub(r"\btime +(?=[({]|for |while |if )", "", script) if "time " in script else script
    tree = _parse(script)
    if not tree.has_error:
        return tree
    for pattern, replacement in RESPELLINGS:
        script = re.sub(pattern, replacement, script)
    return tree if (respelled := _parse(script)).has_error else respelled


def first_bad_line(tree: "Node") -> int:
    node = tree
    while not node.is_error and (inner := next((child for child in node.children if child.has_error), None)):
        node = inner
    return node.start_point[0]


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _parse(script: str) -> "Node":
    return _parser().parse(script.encode(errors="replace")).root_node


@cache
def _parser() -> "Parser":
    from tree_sitter import Language, Parser

    # The grammar alone. Its package would import `importlib.resources`, for a tenth of a hook's time.
    package = PathFinder.find_spec("tree_sitter_bash")
    binding = PathFinder.find_spec("tree_sitter_bash._binding", package.submodule_search_locations if package else [])
    assert binding and binding.loader  # noqa: PT018
    grammar: Any = binding.loader.create_module(binding)
    binding.loader.exec_module(grammar)
    return Parser(Language(grammar.language()))
