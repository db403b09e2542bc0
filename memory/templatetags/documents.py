import re

from django import template

from governance.secret_detection import masked
from memory.documents.formats.front_matter import FrontMatter
from memory.models import Cell
from memory.storage.citations import citation_of

register = template.Library()
register.filter(citation_of)


@register.filter
def chunk_body(cell: Cell) -> str:
    return masked(cell.content.removeprefix(f"# {cell.metadata.get('heading')}").strip("\n"))


@register.filter
def table_rows(text: str) -> list[list[str]]:
    header, *rows = [line.removeprefix("| ").removesuffix(" |") for line in text.split("\n")]
    return [[cell.replace("\\|", "|") for cell in re.split(r" \| ", line)] for line in (header, *rows[1:])]


@register.filter
def pairs(fields: FrontMatter) -> list[tuple[str, str]]:
    return [(name, value if isinstance(value, str) else ", ".join(value)) for name, value in fields.items()]
