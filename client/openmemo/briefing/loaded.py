"""The instruction files that a host has put in the prompt by itself, and which rules they already say."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from openmemo.decoding import text_of
from openmemo.rulebook import Rule
from openmemo.rules import wording
from openmemo.rules.block import notes_of
from openmemo.rules.outline import own_text

LARGEST, DEEPEST, MOST_FILES = 1024 * 1024, 4, 200
COMMENT = re.compile(r"(```.*?```|`[^`\n]*`)|<!--(?:(?!<!--).)*?-->", re.S)
NEGATION = re.compile(r"\b(?:never|not|no|don['’]?ts?|avoid|forbidden|bad|wrong)\b(?!-)|[❌🚫⛔]", re.I)
HEADING = re.compile(r"(#{1,6}) +(.*)")


class Above(NamedTuple):
    """What a line stands under."""

    file: str
    headings: tuple[str, ...]
    lead: str  # The line before the list that it is in.


class Loaded:
    def __init__(self, texts: Mapping[str, str]) -> None:
        # Some hosts take the comments out.
        self.texts = {name: COMMENT.sub(r"\1", text) for name, text in texts.items()}

    @cached_property
    def places(self) -> dict[str, set[Above]]:
        found: dict[str, set[Above]] = defaultdict(set)
        for name, text in self.texts.items():
            headings: dict[int, str] = {}
            lead, in_code = "", False
            for line in filter(str.strip, text.splitlines()):
                plain = wording.plain_line(line)
                in_list = plain != " ".join(line.split()) or line[0].isspace()
                found[plain].add(Above(name, tuple(headings.values()), lead if in_list else ""))
                in_code ^= plain.startswith(("```", "~~~"))
                if (heading := HEADING.match(line)) and not in_code:
                    level, lead = len(heading[1]), ""
                    headings = {above: title for above, title in headings.items() if above < level}
                    headings[level] = heading[2]
                elif not in_list:
                    lead = plain
        return dict(found)

    def says(self, text: str) -> bool:
        return bool(self._places_of(text))

    def has(self, rule: Rule) -> bool:
        """Whether a file says a rule in the same words, and under nothing that gives them another sense."""
        return not notes_of(rule) and any(_means_the_same(rule, above) for above in self._places_of(own_text(rule)))

    def _places_of(self, text: str) -> set[Above]:
        """Those of its first line, in each file that has every line."""
        lines = [self.places.get(line, set()) for line in wording.lines_of(COMMENT.sub(r"\1", text))]
        files = [{above.file for above in places} for places in lines]
        return {above for above in lines[0] if all(above.file in having for having in files)} if lines else set()

    def passages(self, lengths: Iterable[int]) -> Iterator[tuple[str, str, list[str]]]:
        """Yield the fingerprint, file and lines of every passage of so many lines."""
        for name, text in self.texts.items():
            lines = wording.lines_of(text)
            for length in lengths:
                for start in range(len(lines) - length + 1):
                    yield wording.fingerprint(passage := lines[start : start + length]), name, passage


def _means_the_same(rule: Rule, above: Above) -> bool:
    section, lead, prefix = (rule.layout.section, rule.layout.lead, rule.layout.prefix) if rule.layout else ((), "", "")
    known = _letters_of("".join([*section, lead]))
    qualifying = [
        heading for heading in above.headings if NEGATION.search(heading) and not NEGATION.match(rule.content)
    ]
    if above.lead.rstrip("*_ ").endswith(":") or (NEGATION.search(above.lead) and not above.lead.endswith(".")):
        qualifying.append(above.lead)
    # And the other way round: what the rule's own text takes from its place must be there still.
    needed = [heading for heading in section if heading.rstrip(".") in prefix.removesuffix(f"{lead} ")]
    there = _letters_of("".join([*above.headings, above.lead]))
    same_lead = not lead or bool(above.lead and _letters_of(lead).endswith(_letters_of(above.lead)))
    has_needed = all(_letters_of(heading) in there for heading in needed)
    return same_lead and has_needed and all(_letters_of(line) in known for line in qualifying)


def _letters_of(text: str) -> str:
    return re.sub(r"\]\([^)]*\)|[\W_]", "", text)


def read_files(paths: Iterable[Path], *, imports: bool = False) -> dict[str, str]:
    """Return the text of those that exist, by real path. With `imports`, also of what they name as `@path`."""
    found: dict[str, str] = {}
    waiting = [(path, 0) for path in paths]
    for path, depth in waiting:  # It grows meanwhile.
        with suppress(OSError, ValueError):
            if (real := os.path.realpath(path)) in found or not path.is_file() or path.stat().st_size > LARGEST:
                continue
            found[real] = text = text_of(path.read_bytes()) or ""
            if imports and "@" in text and depth < DEEPEST and len(waiting) < MOST_FILES:
                from openmemo.rule_files import mentions

                waiting += [(path.parent / name.replace("\\ ", " "), depth + 1) for name in mentions(text)[:MOST_FILES]]
    return {name: text for name, text in found.items() if text}


def folders_down_to(folder: Path, root: Path) -> list[Path]:
    """The root, and each folder on the way from there to this one."""
    return [step for step in [*reversed(folder.parents), folder] if step.is_relative_to(root)]
