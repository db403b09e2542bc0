"""The commands that a script would run, and the folder that each runs in. Every branch counts as taken."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from openmemo.shell.grammar import first_bad_line, text_of, tree_of
from openmemo.shell.options import joined
from openmemo.shell.output import ROOT, printed_by, working_folder
from openmemo.shell.wrappers import MOST_ITEMS, run_by

if TYPE_CHECKING:
    from tree_sitter import Node

FOLDER_OPTION = re.compile(r"(?:-C|--?(?:chdir|directory|dir|cwd|prefix|work-tree|project))(?:=(.+))?|-C(\D.*)")
ESCAPE, ESCAPE_IN_QUOTES = r"(?s)\\\n|\\(.)", r'\\\n|\\([$`"\\])'
SUBSTITUTION = r"(?<!\\)(?:\$\((?:[^()]|\([^()]*\))*\)|`[^`]*(?<!\\)`)"
EXPANSION = r"\$\{?(\w+|[@*])(?:\[[@*]\])?(?::?([-=%?])(.*))?\}?"
EXPANDING = ("simple_expansion", "expansion", "command_substitution")
WRITING = (">", ">>", ">|", "&>", "&>>", ">&")
DEEPEST, NESTING, MOST_STEPS, LONGEST, LONGEST_VALUE, MOST_FOLDERS = 200, 10, 50_000, 500_000, 4096, 5
MOST_ALTERNATIVES, DEEPEST_FOLDER = 1000, 30


class Command(NamedTuple):
    words: list[str]  # Without their quotes. A variable that the script does not set stays as `$NAME`.
    folder: str  # Where the shell is: relative to where it began, or absolute.
    redirects: Sequence[str] = ()  # The files that it redirects from or to, or that a loop goes over.
    outputs: Sequence[str] = ()  # Those of them that it writes.
    remote: bool = False  # It runs in a container or on another machine.
    sure: bool = True  # No syntax error comes before it, or on its line.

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


class Script(NamedTuple):
    commands: list[Command]  # In order. A wrapper such as `sudo` is followed by what it runs.
    unread: list[str]  # The scripts, inner ones too, that have a syntax error or are too large to follow.


@lru_cache(maxsize=4)
def read_script(text: str) -> Script:
    shell = _Shell()
    try:
        shell.run_script(text[:LONGEST], 0)
    except (_TooLarge, RecursionError):
        shell.found.unread.append(text)
    shell.found.unread.extend([text] if len(text) > LONGEST else [])
    return shell.found


class _TooLarge(Exception):
    pass


class _Shell:
    """Walks a syntax tree. Each step is `given` its standard input, and returns its output, where those are known."""

    def __init__(self) -> None:
        self.found, self.steps = Script([], []), iter(range(MOST_STEPS))
        self.folder, self.earlier, self.remote, self.bad_line = ".", ["."], False, float("inf")
        self.variables: dict[str, list[str]] = {"HOME": ["~"], "CLAUDE_PROJECT_DIR": [ROOT]}
        self.functions: dict[str, Node] = {}
        self.sure = True

    def child(self, arguments: Sequence[str] | None = None) -> "_Shell":
        """A process of its own. `arguments` begin with `$0`."""
        other = object.__new__(_Shell)
        vars(other).update(vars(self), variables=dict(self.variables), earlier=[self.folder])
        if arguments is not None:
            other.variables |= {str(place): [word] for place, word in enumerate(arguments[:10])}
            other.variables |= {name: list(arguments[1:]) for name in "@*"}
        return other

    def step(self, depth: int, cost: int = 1) -> None:
        if depth > DEEPEST or any(next(self.steps, None) is None for _ in range(cost)):
            raise _TooLarge

    def run_script(self, text: str, depth: int) -> str | None:
        self.step(depth, len(text) // 100 + 1)
        tree = tree_of(text)
        self.found.unread.extend([text] if tree.has_error else [])
        self.bad_line = -1 if not self.sure else first_bad_line(tree) if tree.has_error else float("inf")
        return self.walk(tree, depth)

    def walk(self, node: "Node", depth: int, given: str | None = None, redirects: Sequence["Node"] = ()) -> str | None:
        self.step(depth := depth + 1)
        if node.type == "command":
            return self.command(node, depth, given, redirects)
        if node.type == "redirected_statement":
            return self.redirected(node, depth, given, redirects)
        if node.type in ("list", "pipeline", "negated_command"):  # The grammar hangs the last one's redirects on all.
            *first, last = _children(node)
            for part in first:
                output = (self.child() if node.type == "pipeline" else self).walk(part, depth, given)
                given = output if node.type == "pipeline" else given
            return self.walk(last, depth, given, redirects)
        return self.compound(node, depth, self.redirect(redirects, depth, given, []))

    def compound(self, node: "Node", depth: int, given: str | None) -> str | None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if node.type == "variable_assignment" and name:
            value = node.child_by_field_name("value")
            if value and value.type == "array":
                self.variables[text_of(name)] = self.words(value.named_children, depth)
            else:
                self.variables[text_of(name)] = [self.word(value, depth)[:LONGEST_VALUE] if value else ""]
        elif node.type == "function_definition" and name and body:
            self.functions[text_of(name)] = body
        elif node.type == "for_statement" and body and (variable := node.child_by_field_name("variable")):
            values = self.words(node.children_by_field_name("value"), depth)
            self.found.commands.append(Command([], self.folder, values))
            self.repeat(body, depth, text_of(variable), values)
        elif node.type == "while_statement" and body and given and (variable_name := _read_into(node)):
            self.repeat(body, depth, variable_name, given.splitlines())
        else:
            shell = self.child() if node.type == "subshell" or node.type.endswith("_substitution") else self
            outputs = [shell.walk(child, depth, given) for child in node.named_children]
            return "\n".join(filter(None, outputs)) or None
        return None

    def repeat(self, body: "Node", depth: int, variable: str, values: list[str]) -> None:
        rounds = [[value] for value in values[:MOST_ITEMS]] + ([values[MOST_ITEMS:]] if values[MOST_ITEMS:] else [])
        for value in rounds or [[f"${variable}"]]:
            self.variables[variable] = value
            self.walk(body, depth)

    def redirected(self, node: "Node", depth: int, given: str | None, outer: Sequence["Node"]) -> str | None:
        body = node.child_by_field_name("body")
        redirects = [*(child for child in node.named_children if child != body), *outer]
        output = self.walk(body, depth, given, redirects) if body else self.redirect(redirects, depth, None, [])
        for here in (child for child in node.named_children if child.type == "heredoc_redirect"):
            # The rest of the line that opens a here-document is filed inside it.
            for rest in (child for child in here.named_children if child.type == "pipeline"):
                output = self.walk(rest, depth, output)
            for rest in (child for child in here.children_by_field_name("right") if child.type != "pipeline"):
                output = self.walk(rest, depth)
        return output

    def redirect(self, redirects: Iterable["Node"], depth: int, given: str | None, words: list[str]) -> str | None:
        """Note the files, and return the input. `words` gains the arguments that come after a redirect."""
        for node in redirects:
            if node.type == "file_redirect" and (parts := node.children_by_field_name("destination")):
                if parts[0].type == "process_substitution":
                    given = self.walk(parts[0], depth)
                else:
                    files = [self.word(parts[0], depth)]
                    writes = any(child.type in WRITING for child in node.children) and parts[0].type != "number"
                    self.found.commands.append(Command([], self.folder, files, files if writes else [], self.remote))
                words += self.words(parts[1:], depth)
            elif node.type == "herestring_redirect":
                given = " ".join(self.words(node.named_children, depth))
            elif node.type == "heredoc_redirect":
                self.redirect(node.children_by_field_name("redirect"), depth, given, words)
                words += self.words(node.children_by_field_name("argument"), depth)
                given = self.here_document(node, depth)
        return given

    def here_document(self, node: "Node", depth: int) -> str:
        parts = {child.type: text_of(child) for child in node.named_children}
        body = parts.get("heredoc_body", "")
        if not set(parts.get("heredoc_start", "")) & set("'\"\\"):  # Then a shell runs its substitutions.
            for substitution in re.findall(SUBSTITUTION, body) if "`" in body or "$(" in body else ():
                self.child().run_script(f": {substitution}", depth + NESTING)
        return body

    def command(self, node: "Node", depth: int, given: str | None, redirects: Sequence["Node"]) -> str | None:
        for assignment in (child for child in node.named_children if child.type == "variable_assignment"):
            self.child().walk(assignment, depth)
        name = node.child_by_field_name("name")
        words = self.words([*(name.named_children if name else ()), *node.children_by_field_name("argument")], depth)
        own = [child for child in node.named_children if child.type.endswith("_redirect")]
        given = self.redirect([*own, *redirects], depth, given, words)
        self.sure = node.end_point[0] < self.bad_line
        return self.run(words, depth, given)

    def run(self, words: Sequence[str], depth: int, given: str | None) -> str | None:
        self.step(depth, len(words) // 20 + 1)
        if not words:
            return None
        if body := self.functions.pop(words[0], None):  # Out of the table meanwhile, since it may call itself.
            output = self.child(words).walk(body, depth, given)
            self.functions[words[0]] = body
            return output
        self.found.commands.append(Command(list(words), self.folder, remote=self.remote, sure=self.sure))
        self.change_folder(words)
        output = printed_by(words, given, self.folder)
        for inner in run_by(words, given):
            shell = self.child(inner.words if inner.script else None)
            shell.folder, shell.remote = joined(self.folder, inner.folder), self.remote or inner.remote
            if inner.script:
                output = shell.run_script(inner.script, depth + NESTING)
            else:
                output = shell.run(inner.words, depth + 1, given) or output
        return output

    def change_folder(self, words: Sequence[str]) -> None:
        program, *arguments = words[1:] if words[0] in ("builtin", "command") and words[1:] else words
        targets = [word for word in arguments if word == "-" or not word.startswith("-")]
        if program == "popd" or (program == "cd" and targets == ["-"]):
            self.folder = self.earlier.pop() if self.earlier else self.folder
        elif program in ("cd", "pushd"):
            self.earlier.append(self.folder)
            target = joined(self.folder, targets[0] if targets else "~")[-LONGEST_VALUE:]
            self.folder = target if target.count("/") <= DEEPEST_FOLDER else self.folder  # Each level is a lookup.

    def words(self, nodes: Iterable["Node"], depth: int) -> list[str]:
        """What is not in quotes is split, and an array gives a word for each item."""
        found: list[str] = []
        for node in nodes:
            if node.type in EXPANDING:
                values = self.values(node, depth)
                found += [text_of(node)] if values is None else " ".join(values).split()
            elif node.type == "string" and text_of(node).endswith(('$@"', '[@]}"')) and node.named_child_count == 1:
                values = self.values(node.named_children[0], depth)
                found += [text_of(node)[1:-1]] if values is None else values
            elif node.type == "concatenation" and any(
                part.text in (b"{", b"}") or part.type == "brace_expression" for part in node.children
            ):
                found += _alternatives(self.word(node, depth))
            else:
                found.append(self.word(node, depth))
        self.step(depth, len(found) // 20)
        return found

    def word(self, node: "Node", depth: int) -> str:
        text = text_of(node)
        if node.type == "concatenation":
            return "".join(self.word(part, depth) for part in node.children)[:LONGEST]
        if node.type == "string":
            return self.quoted(node, depth)[:LONGEST]
        if node.type in EXPANDING:
            return text if (values := self.values(node, depth)) is None else " ".join(values)
        if node.type in ("raw_string", "ansi_c_string"):
            return text[2:-1].replace("\\n", "\n") if text.startswith("$") else text[1:-1]
        if node.named_child_count:  # It may hold a substitution.
            self.walk(node, depth)
        return _unescaped(ESCAPE, text)

    def quoted(self, node: "Node", depth: int) -> str:
        raw, parts, position = node.text or b"", [], 1
        for inner in (child for child in node.named_children if child.type != "string_content"):
            # An expansion's node may begin with the spaces before it.
            start = inner.end_byte - node.start_byte - len((inner.text or b"").lstrip())
            parts += [_unescaped(ESCAPE_IN_QUOTES, raw[position:start].decode(errors="replace"))]
            parts += [self.word(inner, depth + 1).lstrip()]
            position = inner.end_byte - node.start_byte
        return "".join([*parts, _unescaped(ESCAPE_IN_QUOTES, raw[position:-1].decode(errors="replace"))])

    def values(self, node: "Node", depth: int) -> list[str] | None:
        """What a variable or a substitution stands for, if the script says."""
        output = self.walk(node, depth)
        if node.type == "command_substitution":
            return [output[:LONGEST_VALUE]] if output else None
        if not (found := re.fullmatch(EXPANSION, text_of(node).strip())):
            return None
        name, operator, operand = found[1], found[2], (found[3] or "").removesuffix("}").strip("\"'")
        values = [working_folder(self.folder)] if name == "PWD" else self.variables.get(name)
        if operator == "%" and values:
            return [value.removesuffix(operand) for value in values]
        return [operand] if operator in ("-", "=") and not values else values


def _alternatives(word: str) -> list[str]:
    """`a.{b,c}` is two words."""
    if ("," in word or ".." in word) and len(word) <= LONGEST_VALUE:
        import bracex  # Seldom needed.

        with suppress(bracex.ExpansionLimitException):
            return bracex.expand(word, limit=MOST_ALTERNATIVES)
    return [word]


def _unescaped(pattern: str, text: str) -> str:
    return re.sub(pattern, r"\1", text) if "\\" in text else text


def _children(node: "Node") -> list["Node"]:
    """`a && b && c` nests to the left, and a long one must not count as deep."""
    later: list[Node] = []
    while node.type == "list" and node.named_children[0].type == "list":
        node, *rest = node.named_children
        later += reversed(rest)
    return [child for child in (*node.named_children, *reversed(later)) if child.type != "comment"]


def _read_into(loop: "Node") -> str:
    """The variable of `while read -r name`."""
    condition = loop.child_by_field_name("condition")
    words = text_of(condition).split() if condition else []
    return words[-1] if "read" in words else ""
