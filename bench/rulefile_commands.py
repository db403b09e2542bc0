"""The shell commands that real projects' rule files give as examples."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt

SHELLS = {"sh", "bash", "shell", "zsh", "console"}
PROGRAM = re.compile(
    r"(aws|bash|black|brew|bunx?|cargo|cat|cd|chmod|cp|curl|docker|dropdb|echo|eslint|find|gh|git|go|grep|helm|just"
    r"|kubectl|ls|make|mkdir|mv|mypy|node|npm|npx|pip3?|pnpm|poetry|prettier|prisma|psql|pytest|python3?|redis-cli"
    r"|rg|rm|ruff|sed|sh|sudo|terraform|touch|uvx?|yarn|zig) +\S"
)
HERE_DOCUMENT = re.compile(r"(?<!<)<<-? *['\"]?(\w+)")
# Escapes, closed quotations and comments: a quotation mark outside them is still open.
CLOSED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*""", re.DOTALL)


def commands_in_rule_files(folder: Path) -> list[str]:
    """The distinct commands in shell blocks and inline code, in the order in which they first appear."""
    parser = MarkdownIt()
    found: list[str] = []
    for name in ("repositories.jsonl", "collections.jsonl"):
        for line in (folder / name).read_bytes().splitlines():
            for text in json.loads(line)["files"].values():
                for token in parser.parse(text):
                    if token.type == "fence" and token.info.strip().lower().partition(" ")[0] in SHELLS:
                        found += _commands_in_block(token.content)
                    spans = (child.content.strip() for child in token.children or [] if child.type == "code_inline")
                    found += filter(PROGRAM.match, spans)
    return list(dict.fromkeys(found))


def _commands_in_block(block: str) -> Iterator[str]:
    # Where there are prompts, a line without one is output.
    prompted = re.search(r"^ *\$ ", block, re.MULTILINE)
    command = ""
    for line in block.splitlines():
        start = line.strip()
        if command:
            command += "\n" + line
        elif start.startswith("$ ") or not (prompted or start.startswith("#")):
            command = start.removeprefix("$ ")
        if command and not _continues(command):
            yield command.strip()
            command = ""
    if command:
        yield command.strip()


def _continues(command: str) -> bool:
    """Whether a here-document, quotation, loop, conditional or line is left open."""
    if here := HERE_DOCUMENT.search(command):
        body = re.compile(rf"\n(?:.*?\n)??\s*{here[1]}$", re.DOTALL | re.MULTILINE).search(command, here.end())
        if not body:
            return True
        command = command[: body.start()] + command[body.end() :]
    bare = CLOSED.sub(lambda closed: "" if closed[0].startswith("#") else "_", command).rstrip()
    opened = re.findall(r"(?:^|[;|&])\s*(?:if|for|while|until|case)\s|[({]", bare, re.MULTILINE)
    ended = re.findall(r"(?:^|;)\s*(?:fi|done|esac)\b|[)}]", bare, re.MULTILINE)
    return len(opened) > len(ended) or bare.endswith(("\\", "|", "&&")) or "'" in bare or '"' in bare
