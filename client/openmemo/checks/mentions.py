"""The paths, globs and commands that a Markdown text names. It only reads words, and looks at no file."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from openmemo.checks.findings import lines_in
from openmemo.rule_files import mentions as imports_in
from openmemo.rules import front_matter
from openmemo.shell.options import joined
from openmemo.shell.script import read_script

LONGEST_LINE = 5000
FENCE = re.compile(r"\s*(?:[-*+] |\d+\. |> )?(`{3,}|~{3,})\s*([\w-]*)[^`]*")
SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "shell-session")
COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)
SPAN = re.compile(r"(?<!`)(`{1,2})([^`]+)\1")
LINK = re.compile(r"\[[^][]*\]\(<?([^()\s<>]+)>?(?: \"[^\"]*\")?\)")
IN_PROSE = re.compile(r"(?<![^\s(\"'*])((?:[\w.-]+/)+[\w.-]*\w\.[a-z]\w{0,5})(?![\w/(-])")
PATH = re.compile(r"(?:\.\.?/)*[\w.][\w.@+-]*(?:/[\w.@+()\[\]-]+)*/?")
GLOB = re.compile(r"[\w.][\w.@+-]*/[\w.@+/{},-]*\*[\w.@+/{},*-]*")
POSITION = re.compile(r"(?:::?[\w.:()-]+|#[\w-]*)$")
SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?] +(?=[A-Z])")


class Mention(NamedTuple):
    kind: str  # path, link, glob or command; or word, for what may not be meant as a path at all.
    text: str
    line: int
    before: str = ""  # The words that lead up to it in its sentence.
    words: tuple[str, ...] = ()  # Of a command.


def mentions_in(text: str) -> Iterator[Mention]:
    body = front_matter.split("\n".join(lines_in(text.removeprefix("\ufeff").replace("\xa0", " "))))[1]
    fence, language, block, lead, start = "", "", list[str](), "", 0
    for number, line in enumerate(COMMENT.sub(lambda found: "\n" * found[0].count("\n"), body).split("\n"), 1):
        marks = FENCE.fullmatch(line := line[:LONGEST_LINE])
        if not fence and marks:
            fence, language, block, start = marks[1], marks[2].lower(), [], number + 1
        elif not fence:
            yield from _in_prose(line, number, lead)
            lead = _last_sentence(line) if line.rstrip("*_ ").endswith(":") else lead if _goes_on(line) else ""
        elif marks and marks[1].startswith(fence) and not marks[2]:
            yield from _in_block(block, start, lead) if language in SHELLS else ()
            fence = lead = ""
        else:
            block.append(line)


def _goes_on(line: str) -> bool:
    return not line.strip() or bool(re.match(r"\s*(?:[-*+]|\d+\.) ", line))


def _last_sentence(text: str) -> str:
    return SENTENCE_END.split(text)[-1]


def _in_prose(line: str, number: int, lead: str) -> Iterator[Mention]:
    def before(found: re.Match[str]) -> str:
        return f"{lead} {_last_sentence(SPAN.sub('…', line[: found.start()]))}"

    plain = SPAN.sub(lambda found: " " * len(found[0]), line)
    links = list(LINK.finditer(plain))
    for link in links:
        if not re.match(r"[a-z][\w+.-]*:|[#/~]", link[1], re.I):
            yield Mention("link", unquote(link[1].partition("#")[0].partition("?")[0]), number, before(link))
    for span in SPAN.finditer(line):
        if not any(link.start() < span.start() < link.end() for link in links):  # Its target says where it is.
            yield from _in_span(span[2].strip(), number, before(span))
    for found in IN_PROSE.finditer(LINK.sub(lambda link: " " * len(link[0]), plain)):
        yield Mention("path", found[1], number, before(found))
    yield from (
        Mention("link", name.replace("\\ ", " "), number)
        for name in imports_in(f"{line} ")
        if "@" in line and name[0] not in "~/"
    )


def _in_span(code: str, number: int, before: str) -> Iterator[Mention]:
    if " " in code:
        yield from _in_script(code, number, before)
    elif PATH.fullmatch(path := POSITION.sub("", code)):
        yield Mention("path" if "/" in path else "word", path, number, before)
    elif GLOB.fullmatch(code):
        yield Mention("glob", code, number, before)


def _in_block(lines: list[str], start: int, lead: str) -> Iterator[Mention]:
    """Line by line, since a block is as often a list of commands, with their output, as it is a script."""
    has_prompts, is_elsewhere = any(line.lstrip().startswith("$ ") for line in lines), False
    for number, (above, line) in enumerate(zip(["", *lines], lines, strict=False), start):
        command = line.strip().removeprefix("$ ").removesuffix("\\")
        is_elsewhere |= command.startswith(("git clone", "mkdir", "cat >", "cat <<"))
        if not (is_elsewhere or above.endswith("\\") or (has_prompts and not line.lstrip().startswith("$ "))):
            yield from _in_script(command, number, lead)


def _in_script(script: str, number: int, before: str) -> Iterator[Mention]:
    for command in read_script(script).commands:
        if not command.words or command.remote or not command.sure:
            continue
        program, *arguments = command.words
        yield Mention("command", " ".join(command.words), number, before, tuple(command.words))
        # In a listing of folders, a line begins with a path too. That is relative to the line above.
        is_run = "/" in program and (program.startswith("./") or not program.endswith("/"))
        for kind, word in [
            ("path" if is_run else "word", program),
            *(("word", word) for word in arguments if "/" in word),
        ]:
            if PATH.fullmatch(path := POSITION.sub("", word)) and ("/" in path or "." in path):
                yield Mention(kind, path if command.folder == "." else joined(command.folder, path), number, before)
