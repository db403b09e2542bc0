"""The commands in a shell script, and the folder that each runs in. Nothing is run, and no file is read."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

SHELLS = re.compile(r"(?:.*/)?(?:ba|z|da|k)?sh")
FOLDER_OPTION = re.compile(r"(?:-C|--?(?:chdir|directory|dir|cwd|prefix|work-tree|project))(?:=(.+))?|-C(\D.*)")
OWN_PROCESS = ("subshell", "command_substitution", "process_substitution")
ESCAPE = re.compile(r"\\\n|\\(.)", re.S)
ESCAPE_IN_QUOTES = re.compile(r'\\\n|\\([$`"\\])')
DEEPEST, LONGEST, LONGEST_VALUE, MOST_FOLDERS = 200, 200_000, 4096, 5


class Command(NamedTuple):
    words: list[str]  # Without their quotes. A variable that the script does not set stays as `$NAME`.
    folder: str  # Where the shell is: relative to where it began, or absolute.
    redirects: list[str]  # The files that it redirects from or to, or that a loop goes over.

    @property
    def folders(self) -> list[str]:
        """The shell's, and then each that an option such as `git -C` moves to."""
        found = [self.folder]
        for word, following in zip(self.words, [*self.words[1:], ""], strict=False):
            if (option := FOLDER_OPTION.fullmatch(word)) and (target := option[1] or option[2] or following):
                if len(found) > MOST_FOLDERS:
                    break
                found.append(joined(found[-1], target))
        return found


class _Shell:
    """What one command leaves for the next."""

    def __init__(self, folder: str, variables: dict[str, str]) -> None:
        self.folder, self.variables, self.earlier = folder, dict(variables), [folder]

    def child(self) -> "_Shell":
        return _Shell(self.folder, self.variables)

    def run(self, words: list[str]) -> None:
        words = words[1:] if words[:1] in (["builtin"], ["command"]) else words
        targets = [word for word in words[1:] if word == "-" or not word.startswith("-")]
        if words[:1] == ["popd"] or (words[:1] == ["cd"] and targets == ["-"]):
            self.folder = self.earlier.pop() if self.earlier else self.folder
        elif words[:1] in (["cd"], ["pushd"]):
            self.earlier.append(self.folder)
            self.folder = joined(self.folder, targets[0] if targets else "~")[-LONGEST_VALUE:]


def commands_in(script: str) -> list[Command]:
    """Return every command, in order. Of a script with a syntax error, it returns those that can be made out."""
    return list(_parsed(script, _Shell(".", {}), 0))


def joined(folder: str, path: str) -> str:
    """Join a path to a folder. One that begins with `~` or a variable has a root of its own."""
    return posixpath.normpath(path if path.startswith(("~", "$")) else posixpath.join(folder, path))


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


def _parsed(script: str, shell: _Shell, depth: int) -> Iterator[Command]:
    yield from _walk(_parser().parse(script[:LONGEST].encode(errors="replace")).root_node, shell, depth)


def _walk(node: "Node", shell: _Shell, depth: int) -> Iterator[Command]:
    if depth > DEEPEST:
        return
    shell = shell.child() if node.type in OWN_PROCESS else shell
    if node.type == "for_statement":
        yield Command([], shell.folder, [_word(part, shell) for part in node.children_by_field_name("value")])
    for child in _children(node):
        yield from _walk(child, shell, depth + 1)
    if node.type == "variable_assignment" and (value := node.child_by_field_name("value")):
        shell.variables[_text(node.children[0])] = _word(value, shell)[:LONGEST_VALUE]
    elif node.type == "file_redirect":
        yield Command([], shell.folder, [_word(part, shell) for part in node.children_by_field_name("destination")])
    elif node.type == "heredoc_body" and _feeds_a_shell(node):
        yield from _parsed(_text(node), shell.child(), depth + DEEPEST // 10)
    elif node.type == "command":
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [_word(part, shell) for part in parts]
        yield Command(words, shell.folder, [])
        shell.run(words)
        if inner := _script_of(words):
            yield from _parsed(inner, shell.child(), depth + DEEPEST // 10)


def _children(node: "Node") -> list["Node"]:
    """`a && b && c` nests to the left, and a long one must not count as deep."""
    later: list[Node] = []
    while node.type == "list" and node.named_children[0].type == "list":
        node, *rest = node.named_children
        later += reversed(rest)
    return [*node.named_children, *reversed(later)]


def _feeds_a_shell(body: "Node") -> bool:
    """Any other here-document is data."""
    statement = body.parent and body.parent.parent
    before = _text(statement).partition("<<")[0] if statement else ""
    return any(map(SHELLS.fullmatch, re.split(r"[|&;]", before)[-1].split()))


def _script_of(words: list[str]) -> str:
    """What `sh -c` or `eval` is given."""
    if words[:1] == ["eval"]:
        return " ".join(words[1:])
    start = next((place for place, word in enumerate(words) if SHELLS.fullmatch(word)), len(words))
    options = zip(words[start:], words[start + 1 :], strict=False)
    return next((script for option, script in options if re.fullmatch(r"-[a-z]*c[a-z]*", option)), "")


def _word(node: "Node", shell: _Shell) -> str:
    text = _text(node)
    if node.type in ("concatenation", "command_name", "string"):
        parts = (part for part in node.children if part.type != '"')
        return ("\n" if node.type == "string" and "\n" in text else "").join(_word(part, shell) for part in parts)
    if node.type in ("simple_expansion", "expansion"):
        return shell.variables.get(text.strip("${}"), text)
    if node.type in ("raw_string", "ansi_c_string"):
        return text.removeprefix("$")[1:-1]
    return (ESCAPE_IN_QUOTES if node.type == "string_content" else ESCAPE).sub(r"\1", text)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
