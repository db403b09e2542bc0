"""From a file's bytes to its chunks. Whatever could be slow or huge is read in a process of its own."""

import json
import resource
import subprocess
import sys
import unicodedata
from contextlib import suppress
from importlib import import_module
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from memory.documents.chunking import Chunk, chunks_of
from memory.documents.content import MAX_BYTES, Unreadable
from openmemo.documents import FORMAT_OF
from openmemo.rules.front_matter import FrontMatter

READERS = {"markdown": "markdown", "text": "markdown", "csv": "tables", "pdf": "pdf", "docx": "word"}
READ_HERE = 500_000
MAX_CHUNKS = 60_000
SECONDS, MEMORY = 300, 2 * 2**30


class Read(NamedTuple):
    format: str
    title: str
    front_matter: FrontMatter
    links: list[str]
    pages: int
    warnings: list[str]
    chunks: list[Chunk]


def require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(f"It is larger than {MAX_BYTES >> 20} MB.")


def read(name: str, raw: bytes) -> Read:
    """Read a file into its chunks, in the format that its name gives. Raises Unreadable."""
    require_small(len(raw))
    if not (kind := FORMAT_OF.get(PurePosixPath(name).suffix.lower())):
        raise Unreadable(f"Its name must end in one of: {', '.join(FORMAT_OF)}.")
    if not raw:
        raise Unreadable("It is empty.")
    isolated = kind in ("pdf", "docx") or len(raw) > READ_HERE
    return _read_in_subprocess(kind, raw) if isolated else _read_in_process(kind, raw)


def _read_in_process(kind: str, raw: bytes) -> Read:
    content = getattr(import_module(f"memory.documents.formats.{READERS[kind]}"), f"read_{kind}")(raw)
    content.close_section()
    every_chunk = chunks_of(content.blocks)
    legible = (chunk for chunk in every_chunk if any(unicodedata.category(c)[0] not in "CZ" for c in chunk.content))
    if len(chunks := list(islice(legible, MAX_CHUNKS + 1))) > MAX_CHUNKS:
        raise Unreadable(f"It has more than {MAX_CHUNKS:,} sections. Split it into several files.")
    if not chunks and not content.front_matter:
        raise Unreadable("It has no text.")
    return Read(kind, content.title, content.front_matter, content.links, content.pages, content.warnings, chunks)


def _read_in_subprocess(kind: str, raw: bytes) -> Read:
    try:
        command = [sys.executable, "-P", "-m", __name__, kind]
        done = subprocess.run(command, input=raw, capture_output=True, timeout=SECONDS, check=True)
    except subprocess.TimeoutExpired as error:
        raise Unreadable(f"Reading it took more than {SECONDS} seconds. Split it into several files.") from error
    except subprocess.CalledProcessError as error:
        raise Unreadable("Its reader crashed. It is corrupt, or too large once unpacked.") from error
    if isinstance(reply := json.loads(done.stdout), str):
        raise Unreadable(reply)
    return (found := Read(*reply))._replace(chunks=[Chunk(*chunk) for chunk in found.chunks])


def _read_stdin(kind: str) -> Read | str:
    with suppress(ValueError, OSError):  # Not every system has this limit.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    try:
        return _read_in_process(kind, sys.stdin.buffer.read())
    except Unreadable as refusal:
        return refusal.message
    except Exception as error:  # A parser of damaged files can raise anything.
        huge = type(error).__name__ in ("MemoryError", "LimitReachedError")
        return "It is too large once unpacked." if huge else f"It is corrupt, or cut short ({type(error).__name__})."


if __name__ == "__main__":
    sys.stdout.write(json.dumps(_read_stdin(sys.argv[1])))
