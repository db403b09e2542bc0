"""Cutting an instruction file into entries, each of which means alone what it meant in its place. No database."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from memory.documents.formats.markdown import CODE, Part, heading_of, parts_of
from memory.instructions.classifier import is_rule
from openmemo.rules.outline import BOLD

MARKER = re.compile(r" *(?:[-*+]|\d+[.)])(?: +\[[ xX]\])?(?: +|$)")
COMMENT = re.compile(r"(`[^`\n]*`)|<!--(?:.*?-->|(.*))", re.DOTALL)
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
OPENS, CLOSES = "\ue000", "\ue001"
TAG_LINE = re.compile(
    r"^(?P<code> *```(?s:.*?)(?:^ *```|\Z))|^<(?P<closing>/)?(?P<name>[A-Za-z][\w-]+)(?: open)?(?<!<br)(?<!<hr)>"
    r"(?:\s{0,20}<summary>(?P<summary>[^\n]{1,200}?)</summary>)?$",
    re.MULTILINE,
)
CONDITION = re.compile(r"\W*(?:only|if|when|while|unless|during|before|after|on|in|never|do not|don'?t)\b.*:\W*", re.I)
POINTS_AHEAD = re.compile(r"\b(?:following|below|as follows|these)\b", re.IGNORECASE)
PROCEDURE = re.compile(r"\b(?:steps?|workflow|process|procedure|how to|set ?up|releas\w+|before|after|order)\b", re.I)
SEQUENCE = re.compile(r"\b(?:then|first|next|finally|afterwards)\b", re.IGNORECASE)
Headings = dict[float, str]  # By their level. One that is not written as a heading comes between two levels.


@dataclass
class Piece:
    text: str
    line: int
    above: Headings
    lead: str = ""
    marker: str = ""
    prefix: str = ""  # The start of `text` that repeats the lead.

    @property
    def headings(self) -> tuple[str, ...]:
        return tuple(self.above.values())

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(int(level) if level == int(level) else 0 for level in self.above)


def split(body: str) -> Iterator[Piece]:
    headings: Headings = {}
    outside: list[Headings] = []  # The headings at each tag that is open.
    section: list[Part] = []
    lines = body.split("\n")
    uncommented = (_without_comments(_with_its_tags(part, lines)) for part in parts_of(_tags_as_headings(body)))
    parts = [part for part in uncommented if part.text and part.node.type != "hr"]
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        if not (heading := _as_heading(part, following)):
            section.append(part)
            continue
        (level, text), pieces = heading, _pieces_of(section, dict(headings))
        if text.startswith(OPENS):
            outside.append(headings)
            level, text = min(headings, default=1) - 0.1, text.removeprefix(OPENS)
            headings = headings | {level: text}  # Above them all, so that no heading inside it displaces it.
        elif text == CLOSES:
            headings = outside.pop() if outside else headings
        else:
            deeper = level > max(headings, default=0)
            headings = {above: title for above, title in headings.items() if above < level}
            # A line that introduces the sections under it holds for each of them.
            if deeper and pieces and section[-1].node.type == "paragraph" and _introduces(pieces[-1].text):
                headings[level - 0.5] = " ".join(pieces.pop().text.split()).rstrip(":")
            # A heading with nothing under it may be the rule itself.
            ends = not following or (following.node.type == "heading" and heading_of(following.node)[0] <= level)
            if (
                ends
                and OPENS not in (following.text if following else "")
                and (len(text.split()) > 2 or is_rule(text, "", in_notes=True))
            ):
                pieces.append(Piece(text, part.line, dict(headings)))
            headings[level] = text.rstrip(":")
        yield from pieces
        section = []
    yield from _pieces_of(section, dict(headings))


def _tags_as_headings(body: str) -> str:
    """A line such as <forbidden_actions>, or a <details> with its <summary>, heads what it encloses."""
    unclosed = Counter[str]()

    def heading(found: re.Match[str]) -> str:
        if found["code"] or (found["closing"] and not unclosed[found["name"]]):  # Its opening tag has attributes.
            return found[0]
        unclosed[found["name"]] += -1 if found["closing"] else 1
        name = found["summary"] or found["name"].replace("_", " ")
        return "###### " + (CLOSES if found["closing"] else OPENS + name) + "\n" * found[0].count("\n")

    return TAG_LINE.sub(heading, body)


def _with_its_tags(part: Part, lines: list[str]) -> Part:
    """Inside a block of HTML nothing is a heading, so those lines are again as they were written."""
    if part.node.type == "heading" or not {OPENS, CLOSES} & set(part.text):
        return part
    return part._replace(text="\n".join(lines[part.line - 1 : part.line + part.text.count("\n")]))


def _as_heading(part: Part, following: Part | None) -> tuple[float, str] | None:
    if part.node.type == "heading":
        return heading_of(part.node)
    bold = part.node.type == "paragraph" and BOLD_LINE.fullmatch(part.text)
    if bold and following and following.node.type == "list_item" and not WHOLE.search(bold[2]):
        return BOLD, bold[2]
    return None


def _leads_on(text: str) -> bool:
    return text.rstrip("*_").endswith((":", "：")) or ("\n\n" not in text and bool(POINTS_AHEAD.search(text)))


def _introduces(text: str) -> bool:
    return _leads_on(text) and len(text) <= 200 and "\n\n" not in text


def _without_comments(part: Part) -> Part:
    if part.node.type in CODE or "```" in part.text:
        return part
    text = COMMENT.sub(lambda found: found[0] if found.lastindex else "", part.text)
    return part._replace(text=text.rstrip().lstrip("\n"))


def _pieces_of(section: list[Part], headings: Headings) -> list[Piece]:
    pieces: list[Piece] = []
    after_prose = False
    for _, run in groupby(section, lambda part: id(part.node.parent if part.node.type == "list_item" else part)):
        parts = list(run)
        first, last = parts[0], pieces[-1] if pieces else None
        lead = last if last and (_leads_on(last.text) if after_prose else last.text.endswith(":")) else None
        if last and CONDITION.fullmatch(last.text.partition("\n\n")[0]) and "\n\n" in last.text:
            last.text += "\n\n" + "\n".join(part.text for part in parts)  # Nothing says where its condition ends.
        elif first.node.type == "list_item":
            # Whatever stands before a list and is no whole sentence introduces it.
            is_fragment = last and after_prose and not last.text.rstrip("*_`").endswith((".", "!", "。"))
            lead = last if lead or is_fragment else None
            pieces = [*(pieces[:-1] if lead else pieces), *_items_of(parts, lead, headings)]
        elif last and (lead or first.node.type != "paragraph" or GOES_ON.match(first.text)):
            last.text += f"\n\n{first.text}"
        else:
            pieces += [Piece(text, first.line + i, headings) for i, text in enumerate(_statements_in(first))]
        after_prose = first.node.type == "paragraph"
    return pieces


def _statements_in(part: Part) -> list[str]:
    """Some files have a rule on each line, with no bullets."""
    lines = part.text.split("\n")
    apart = part.node.type == "paragraph" and all(re.fullmatch(r"[A-Z].*[.!]", line) for line in lines)
    return lines if apart and not any(map(GOES_ON.match, lines[1:])) else [part.text.strip("\n")]


def _items_of(items: list[Part], lead: Piece | None, headings: Headings) -> list[Piece]:
    """Under "Never do these:", an item alone would say the opposite. So each takes that line with it."""
    whole = "\n".join(item.text for item in items)
    numbered = bool(items[0].node.parent and items[0].node.parent.type == "ordered_list")
    nearest = next(reversed(headings.values()), "")
    is_procedure = numbered and (lead or PROCEDURE.search(nearest) or SEQUENCE.search(whole))
    if is_procedure or (lead and (WHOLE.search(lead.text) or len(lead.text) > 200)):
        return [Piece(f"{lead.text}\n{whole}" if lead else whole, (lead or items[0]).line, headings)]
    pieces: list[Piece] = []
    for item in items:
        if pieces and GOES_ON.match(text := unbulleted(item.text)):
            pieces[-1].text += f"\n{text}"
        elif text := unbulleted(item.text):
            prefix = f"{lead.text}{':' if lead.text[-1].isalnum() else ''} " if lead else ""
            marker = f"{item.text.split()[0]} " if numbered else "- "
            pieces.append(Piece(prefix + text, item.line, headings, lead.text if lead else "", marker, prefix))
    return pieces


def unbulleted(item: str) -> str:
    first, _, rest = item.partition("\n")
    return f"{MARKER.sub('', first, 1)}\n{textwrap.dedent(rest)}".strip("\n")
