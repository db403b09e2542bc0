import re
from collections import Counter

from django import template

from governance.diffs import Run, marked
from governance.secret_detection import masked
from memory.domain.search_terms import matches, terms
from memory.domain.short_forms import essence
from memory.models import Cell
from memory.recall.hits import Hit
from memory.storage.citations import citation_of
from openmemo.rules.front_matter import FrontMatter

register = template.Library()
register.filter(citation_of)
ROWS_SHOWN = 3


@register.filter
def chunk_body(cell: Cell) -> str:
    return masked(cell.content.removeprefix(f"# {cell.metadata.get('heading')}").strip("\n"))


@register.filter
def table_rows(text: str) -> list[list[str]]:
    header, *rows = [line.removeprefix("| ").removesuffix(" |") for line in text.split("\n")]
    return [[cell.replace("\\|", "|") for cell in re.split(r" \| ", line)] for line in (header, *rows[1:])]


@register.filter
def best_rows(hit: Hit) -> list[tuple[int | None, list[list[Run]]]]:
    """Of a part of a table, the header and the rows that match the query best, each with its number if that is sure."""
    header, *rows = table_rows(chunk_body(hit.cell))
    found = [set(terms(" ".join(row))).intersection(hit.terms) for row in rows]
    having = Counter(term for row in found for term in row)
    scores = [sum(1 / having[term] for term in row) for row in found]
    best = sorted(sorted(range(len(rows)), key=lambda i: -scores[i])[:ROWS_SHOWN])
    first, last = hit.cell.metadata["rows"]
    numbered = len(rows) == last - first + 1  # Blank rows count in the file, and are not stored.
    shown = [(first + i if numbered else None, rows[i]) for i in best if scores[i] >= max(scores) / 2]
    # A term that every row has marks nothing out, unless it is all that was asked for.
    telling = {term for term in having if having[term] < len(rows)}
    telling = telling or (set(having) if len(rows) == 1 or having.keys() >= set(hit.terms) else set())
    return [(n, [marked(value, matches(value, telling)) for value in row]) for n, row in [(None, header), *shown]]


@register.filter
def best_sentences(hit: Hit) -> list[Run]:
    body = chunk_body(hit.cell)
    text = essence(body, focus=(0, len(body)), wanted=hit.terms)
    return marked(text, matches(text, hit.terms))


@register.filter
def pairs(fields: FrontMatter) -> list[tuple[str, str]]:
    return [(name, value if isinstance(value, str) else ", ".join(value)) for name, value in fields.items()]
