"""Cutting an instruction file into entries, each of which means alone what it meant in its place. No database."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from memory.documents.formats.markdown import CODE, Part, heading_of, parts_of

MARKER = re.compile(r" *(?:[-*+]|\d+[.)])(?: +\[[ xX]\])?(?: +|$)")
COMMENT = re.compile(r"(`[^`\n]*`)|<!--.*?-->", re.DOTALL)
BOLD_LINE = re.compile(r"\W{0,4}(\*\*|__)([^*_\n]{1,80})\1:?")
# These make no sense without what went before.
GOES_ON = re.compile(
    r"\W*(?:except|exceptions?|however|otherwise|unless|instead|but|also|then|else|in (?:that|this|those) cases?"
    r"|for (?:example|instance)|e\.g|examples?|(?:good|bad|wrong|right|why|reason|rationale)\W*:|th(?:at|ose)|it|they"
    r"|this(?! (?:project|repo|service|app|package|library|file|document|codebase))|the (?:only |one )?exception)\b",
    re.IGNORECASE,
)
# A list under one of these is one statement.
WHOLE = re.compile(
    r"\b(?:one of|either|any of|all of|in (?:this |that )?order|only|except|unless|steps?|priority|precedence)\b", re.I
)
PROCEDURE = re.compile(r"\b(?:steps?|workflow|process|procedure|how to|set ?up|releas\w+|before|after|order)\b", re.I)
SEQUENCE = re.compile(r"\b(?:then|first|next|finally|afterwards)\b", re.IGNORECASE)


@dataclass
class Piece:
    text: str
    line: int
    headings: tuple[str, ...]


def split(body: str) -> Iterator[Piece]:
    headings: dict[int, str] = {}
    section: list[Part] = []
    parts = [each for each in map(without_comments, parts_of(body)) if each.text and each.node.type != "hr"]
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        bold = following and following.node.type == "list_item" and BOLD_LINE.fullmatch(part.text)
        if part.node.type != "heading" and not (bold and part.node.type == "paragraph" and not WHOLE.search(bold[2])):
            section.append(part)
            continue
        yield from pieces_of(section, tuple(headings.values()))
        level, text = (7, bold[2]) if bold and part.node.type != "heading" else heading_of(part.node)
        headings = {above: each for above, each in headings.items() if above < level} | {level: text.rstrip(":")}
        section = []
        # A heading with nothing under it may be the rule itself.
        ends = not following or (following.node.type == "heading" and heading_of(following.node)[0] <= level)
        if ends and len(text.split()) > 2:
            yield Piece(text, part.line, tuple(headings.values())[:-1])
    yield from pieces_of(section, tuple(headings.values()))


def without_comments(part: Part) -> Part:
    if part.node.type in CODE or "```" in part.text:
        return part
    return part._replace(text=COMMENT.sub(lambda found: found[1] or "", part.text).rstrip().lstrip("\n"))


def pieces_of(section: list[Part], headings: tuple[str, ...]) -> list[Piece]:
    pieces: list[Piece] = []
    for _, run in groupby(section, lambda part: id(part.node.parent if part.node.type == "list_item" else part)):
        parts = list(run)
        first, last = parts[0], pieces[-1] if pieces else None
        lead = last if last and last.text.rstrip("*_").endswith((":", "：")) else None
        if first.node.type == "list_item":
            pieces = [*(pieces[:-1] if lead else pieces), *items_of(parts, lead, headings)]
        elif last and (lead or first.node.type != "paragraph" or GOES_ON.match(first.text)):
            last.text += f"\n\n{first.text}"
        else:
            pieces += [Piece(text, first.line + i, headings) for i, text in enumerate(statements_in(first))]
    return pieces


def statements_in(part: Part) -> list[str]:
    """Some files have a rule on each line, with no bullets."""
    lines = part.text.split("\n")
    apart = part.node.type == "paragraph" and all(re.fullmatch(r"[A-Z].*[.!]", line) for line in lines)
    return lines if apart and not any(map(GOES_ON.match, lines[1:])) else [part.text.strip("\n")]


def items_of(items: list[Part], lead: Piece | None, headings: tuple[str, ...]) -> list[Piece]:
    """Under "Never do these:", an item alone would say the opposite. So each takes that line with it."""
    whole = "\n".join(item.text for item in items)
    numbered = bool(items[0].node.parent and items[0].node.parent.type == "ordered_list")
    is_procedure = numbered and (lead or PROCEDURE.search(headings[-1] if headings else "") or SEQUENCE.search(whole))
    if is_procedure or (lead and (WHOLE.search(lead.text) or len(lead.text) > 200)):
        return [Piece(f"{lead.text}\n{whole}" if lead else whole, (lead or items[0]).line, headings)]
    pieces: list[Piece] = []
    for item in items:
        if pieces and GOES_ON.match(text := unbulleted(item.text)):
            pieces[-1].text += f"\n{text}"
        elif text := unbulleted(item.text):
            pieces.append(Piece(f"{lead.text} {text}" if lead else text, item.line, headings))
    return pieces


def unbulleted(item: str) -> str:
    first, _, rest = item.partition("\n")
    return f"{MARKER.sub('', first, 1)}\n{textwrap.dedent(rest)}".strip("\n")
