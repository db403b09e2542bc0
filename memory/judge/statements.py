"""The sentences of a text that can be true, false or obeyed, freed of their Markdown. No model and no database."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from memory.domain.imported_source import LABEL
from memory.domain.passages import Span, within_limit

FORBIDDING = re.compile(r"\b(?:no|not|never|avoid|forbidden|banned|prohibited)\b|n['’]ts?\b", re.IGNORECASE)

FENCE = re.compile(r"^[ >]*(`{3,}+|~{3,}+)[^`\n]*+\n(?P<code>.*?)(?:^[ >]*+\1[`~]*+ *$|\Z)", re.MULTILINE | re.DOTALL)
NO_PROSE = re.compile(r"^ *(?:\|.*|\[[^\]\n]+\]: .*|</?[A-Za-z][^<>\n]*>|[-=*_]{3,}) *$", re.MULTILINE)
CODE_SPAN = re.compile(r"`[^`\n]{1,300}(?:\n[^`\n]{1,200})?`")
LINE_START = re.compile(r"[ \t>]*(?P<marker>(?:[-*+•]|\d{1,3}[.)]|#{1,6}) +(?:\[[ xX]\] +)?)?")
SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!\b[DM]r)[.!?][*_)\"”]{0,3}(?=\s+[^a-z\s])|[。！？]"
)
LEANS_BACK = re.compile(r"\W*(?:otherwise|instead|except|unless|but|if (?:so|not)|in that case)\b", re.IGNORECASE)
LINK = re.compile(r"!?\[([^\[\]]{1,300})\](?:\([^()\s]{0,500}\)|\[[^\[\]]{0,200}\])")
DECORATION = re.compile(r"(`[^`]*`)|\*\*|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]")
CROSS = re.compile(r"[❌🚫⛔✗](?!\W*(?:no|never|do|avoid)\w*\b)", re.IGNORECASE)
WRAPPED_AT = 50  # A shorter line was ended on purpose.
LONGEST_COMMAND, LONGEST_LEAD = 100, 150


@dataclass(frozen=True)
class Statement:
    span: Span
    text: str  # As the judge reads it.
    lead: Span | None = None  # The line that introduces its list.

    def quoted_from(self, source: str) -> str:
        return " ".join(word for span in (self.lead, self.span) if span for word in source[slice(*span)].split())


def statements(text: str) -> list[Statement]:
    """Tables and blocks of code make none. An item of a list is read after the line that introduces it."""
    prose = NO_PROSE.sub(_blank, FENCE.sub(_command_or_blank, text))
    if (label := LABEL.match(text)) and not FORBIDDING.search(label[0]):
        prose = _blank(label) + prose[label.end() :]
    blocks, found = list(_blocks(prose)), []
    leads: dict[int, Span] = {}  # By their depth.
    for i, (depth, block) in enumerate(blocks):
        leads = {above: span for above, span in leads.items() if above < depth}
        lead, spans = leads[max(leads)] if leads else None, _sentences(prose, block)
        if spans and i + 1 < len(blocks) and blocks[i + 1][0] > depth and _introduces(prose[slice(*spans[-1])]):
            leads[depth] = spans.pop()
        for span in spans:
            read = cleaned(" ".join(prose[slice(*part)] for part in (lead, span) if part))
            found += [Statement(span, read, lead)] if any(map(str.isalnum, read)) else []
            lead = None
    return found


def cleaned(sentence: str) -> str:
    plain = DECORATION.sub(lambda found: found[1] or "", CROSS.sub("Do not:", LINK.sub(r"\1", sentence)))
    return " ".join(plain.split())


def _blank(found: re.Match[str]) -> str:
    return re.sub(r".", " ", found[0])


def _command_or_blank(fence: re.Match[str]) -> str:
    """One short line after a colon ends the sentence before it. The text keeps its length, and so its places."""
    code = fence["code"].strip()
    before = fence.string[max(fence.start() - 10, 0) : fence.start()].rstrip("*\n ")
    if before.endswith(":") and "\n" not in code and 0 < len(code) <= LONGEST_COMMAND:
        return f"`{code}`".rjust(len(fence[0]))
    return "\n" * len(fence[0])


def _blocks(prose: str) -> Iterator[tuple[int, Span]]:
    """Paragraphs at depth 0, and items by their indent, each with its wrapped lines."""
    depth, start, end, last = 0, 0, 0, ""
    for line in re.finditer(r"^.*\S", prose, re.MULTILINE):
        opening = LINE_START.match(line[0])
        assert opening
        words = line[0][opening.end() :]
        wrapped = prose.count("\n", end, line.start()) == 1 and (len(last) >= WRAPPED_AT or not words[:1].isupper())
        if not last or opening["marker"] or not (wrapped or (last.rstrip("*").endswith(":") and words[:1] == "`")):
            yield from [(depth, (start, end))] if last else []
            is_item = opening["marker"] and not opening["marker"].startswith("#")
            depth, start = opening.start("marker") + 1 if is_item else 0, line.start() + opening.end()
        end, last = line.end(), line[0]
    yield from [(depth, (start, end))] if last else []


def _sentences(prose: str, block: Span) -> list[Span]:
    text = CODE_SPAN.sub(lambda code: "`" * len(code[0]), prose[slice(*block)])
    ends = [end.end() for end in SENTENCE_END.finditer(text) if not LEANS_BACK.match(text, end.end(), end.end() + 30)]
    edges = [block[0] + place for place in (0, *ends, len(text))]
    return [span for start, end in pairwise(edges) for span in within_limit(prose, start, end)]


def _introduces(sentence: str) -> bool:
    return len(sentence) <= LONGEST_LEAD and sentence.rstrip("*_").endswith(":")
