"""Many distinct English sentences, with no download: the docstrings of the installed packages."""

import random
import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)
SENTENCE = re.compile(r"\b[A-Z][a-z]+(?:,? [A-Za-z][\w'-]*){5,30}\.")
SERVICES = ["billing", "checkout", "search", "gateway", "ledger", "mailer", "catalog", "reports"]


def sentences() -> Iterator[str]:
    for folder in sorted({sysconfig.get_path(name) for name in ("purelib", "stdlib")}):
        for file in sorted(Path(folder).rglob("*.py")):
            for docstring in DOCSTRING.findall(file.read_text(errors="ignore")):
                yield from SENTENCE.findall(" ".join(docstring.split()))


def texts(count: int) -> list[str]:
    """Once the sentences run out, they come again, each time about another service."""
    found = sorted(set(sentences()))
    random.Random(0).shuffle(found)
    prefixes = ["", *(f"In {name}: " for name in SERVICES)]
    contents = [prefix + sentence for prefix in prefixes for sentence in found][:count]
    if len(contents) < count:
        raise RuntimeError(f"The installed packages give only {len(contents):,} texts.")
    return contents


def question_about(text: str, chance: random.Random) -> str:
    """Up to five of its words, in their order."""
    words = re.findall(r"[A-Za-z]{4,}", text) or text.split()
    return " ".join(words[i] for i in sorted(chance.sample(range(len(words)), min(5, len(words)))))
