"""The `---` block at the top of a Markdown file. Editors accept much there that YAML does not."""

import re
from contextlib import suppress

import yaml

FrontMatter = dict[str, str | list[str]]

LONGEST = 20_000
FENCED = re.compile(r"\n*---\n((?:.*\n){0,500}?)(?:---|\.\.\.)(?:\n|\Z)")
LIST_ITEM = re.compile(r"(?:\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|[^,])+")  # Braces nest three deep.
FIELD = re.compile(r"([\w-]+) *:(?: *(.*))?")


def split(text: str) -> tuple[FrontMatter, str]:
    """Split a text into its front matter and its body, which keeps its line numbers."""
    if not (found := FENCED.match(text)) or not (FIELD.match(found[1].lstrip()) or found[1].lstrip()[:1] in "#"):
        return {}, text
    fields = {} if len(found[1]) > LONGEST else _as_yaml(found[1]) or _line_by_line(found[1])
    if found[1].strip() and not fields:  # A heading between two rules.
        return {}, text
    return fields, "\n" * found[0].count("\n") + text[found.end() :]


def _as_yaml(text: str) -> FrontMatter:
    """Only texts and lists of them. An alias could multiply them, and is far more often a glob."""
    with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            return {}
        if isinstance(loaded := yaml.load(text, yaml.BaseLoader), dict):
            lists = {name: value for name, value in loaded.items() if isinstance(value, list)}
            flat = {name: [item for item in value if isinstance(item, str)] for name, value in lists.items()}
            return {name: value for name, value in loaded.items() if isinstance(value, str)} | flat
    return {}


def _line_by_line(text: str) -> FrontMatter:
    fields: FrontMatter = {}
    name = ""
    for line in (raw.partition(" #")[0].strip() for raw in text.splitlines()):
        if line.startswith("- ") and name:
            fields[name] = [*listed(fields[name]), _unquoted(line[2:])]
        elif found := FIELD.fullmatch(line):
            name, fields[found[1]] = found[1], _unquoted(found[2] or "")
        elif name and isinstance(begun := fields[name], str) and line[:1] not in "#":
            fields[name] = f"{begun} {line}".strip()
    return fields


def listed(value: str | list[str]) -> list[str]:
    """A list, or a text with commas outside braces."""
    texts = [value[1:-1] if value[:1] + value[-1:] == "[]" else value] if isinstance(value, str) else value
    parts = (part for text in texts for part in LIST_ITEM.findall(text))
    return [item for part in parts if (item := part.strip().strip("\"'"))]


def _unquoted(text: str) -> str:
    return text.strip().strip("\"'")
