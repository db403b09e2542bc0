"""Numbers, amounts, times and dates, in a form in which equal ones compare equal however they are written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from memory.domain.passages import Span

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
SMALL = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: i for i, word in enumerate(SMALL.split())} | {word: 20 + 10 * i for i, word in enumerate(TENS.split())}
WORDS |= {
    word: i for i, word in enumerate(["third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"], 3)
}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
UNITS: dict[str, dict[str, float]] = {
    "duration": {
        "ms millisecond": 0.001,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": 86400,
        "week": 604800,
        "fortnight": 1209600,
        "month": 2628000,
        "year": 31536000,
    },
    "size": {
        "byte": 1,
        "kb kib kilobyte": 2**10,
        "mb mib megabyte": 2**20,
        "gb gib gigabyte": 2**30,
        "tb tib terabyte": 2**40,
    },
    "mass": {"mcg microgram": 1e-6, "mg milligram": 1e-3, "g gram": 1, "kg kilo kilogram": 1e3, "lb": 453.6},
    "length": {
        "mm": 1e-3,
        "cm centimetre centimeter": 0.01,
        "metre meter": 1,
        "km kilometre kilometer": 1e3,
        "mile": 1609,
    },
    "volume": {"ml millilitre milliliter": 1e-3, "l litre liter": 1},
    "share": {"% percent": 1},
    "dollars": {"$ usd dollar": 1},
    "euros": {"€ eur euro": 1},
    "pounds": {"£ gbp": 1},
    "count": {"time": 1},
}
UNIT_NAMED = {
    name: (kind, size) for kind, units in UNITS.items() for names, size in units.items() for name in names.split()
}
# A month is about 30 days, and a gigabyte about 1,000 megabytes.
LOOSE = 0.05


def _one_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


SPELLED = rf"(?:{_one_of(TENS.split())})[ -](?:{_one_of(SMALL.split()[1:10])})|{_one_of(WORDS)}"
START, END = r"(?<![\w#/.:-])", r"(?![\w/]|[.:-]\d)"
DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
PATTERNS = [
    ("date", r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)\b"),
    ("date", rf"\b{DAY}(?: of)? {MONTH}(?:,? (?P<year>\d{{4}})\b)?"),
    ("date", rf"\b{MONTH} {DAY}(?:,? (?P<year>\d{{4}})\b)?"),
    ("clock", r"\b(?P<hour>\d{1,2})(?::(?P<minute>\d\d))? ?(?P<half>[ap])\.?m\b"),
    ("clock", r"(?<![\w:.])(?P<hour>\d{1,2}):(?P<minute>\d\d)\b"),
    ("clock", r"\b(?P<word>noon|midday|midnight)\b"),
    ("version", rf"{START}v?(?P<version>\d+(?:\.\d+){{2,}}|(?<=v)\d+(?:\.\d+)?|(?<![$€£])\d\.[1-9]0){END}"),
    ("amount", r"\b(?:(?P<half>half) )?an? (?P<unit>hour|fortnight)\b"),
    (
        "amount",
        rf"{START}(?P<sign>[$€£])?(?P<number>\d{{1,3}}(?:,\d{{3}})+|\d{{1,15}}(?:\.\d+)?"
        rf"|{SPELLED}|once|twice|a(?= (?:{_one_of(SCALES)})\b))"
        rf"(?: ?(?P<scale>{_one_of(SCALES)})\b)?(?:[ -]?(?P<unit>{_one_of(UNIT_NAMED)})s?(?!\w)|(?:st|nd|rd|th)?{END})",
    ),
]
COMPILED = [(kind, re.compile(pattern, re.IGNORECASE | re.ASCII)) for kind, pattern in PATTERNS]


@dataclass(frozen=True)
class Quantity:
    kind: str
    value: float | tuple[int, ...]
    span: Span
    unit: float = 1

    def equals(self, other: "Quantity") -> bool:
        a, b = self.value, other.value
        if self.kind != other.kind:
            return False
        if isinstance(a, tuple) and isinstance(b, tuple):
            return a[:2] == b[:2] if self.kind == "date" and len(a) != len(b) else a == b
        if isinstance(a, tuple) or isinstance(b, tuple):
            return False
        loose = self.unit != other.unit and (self.kind == "size" or max(self.unit, other.unit) > 604800)
        return abs(a - b) <= (LOOSE if loose else 1e-9) * max(a, b)


def quantities(text: str) -> list[Quantity]:
    found: list[Quantity] = []
    for kind, pattern in COMPILED:
        for match in pattern.finditer(text):
            if not any(other.span[0] < match.end() and match.start() < other.span[1] for other in found):
                parts = {name: part.lower() for name, part in match.groupdict().items() if part}
                found.append(_read(kind, parts, match.span()))
    return sorted(found, key=lambda quantity: quantity.span)


def _read(kind: str, parts: dict[str, str], span: Span) -> Quantity:
    if kind == "date":
        month = int(parts["month"]) if parts["month"].isdigit() else MONTHS.index(parts["month"][:3]) + 1
        return Quantity(kind, (month, int(parts["day"]), *([int(parts["year"])] if "year" in parts else [])), span)
    if kind == "clock":
        hour = int(parts.get("hour", 0 if parts.get("word") == "midnight" else 12))
        hour = hour % 12 + 12 * (parts["half"] == "p") if "half" in parts else hour
        return Quantity(kind, (hour % 24, int(parts.get("minute", 0))), span)
    if kind == "version":
        return Quantity("number", tuple(map(int, parts["version"].split("."))), span)
    number = parts.get("number", "a")
    if number[0].isdigit():
        value = float(number.replace(",", ""))
    else:
        value = sum({"a": 1, "once": 1, "twice": 2}.get(word) or WORDS[word] for word in re.split("[ -]", number))
    value *= SCALES.get(parts.get("scale", ""), 1) / (2 if "half" in parts else 1)
    kind, size = UNIT_NAMED.get(parts.get("sign") or parts.get("unit", ""), ("count", 1))
    return Quantity("number" if kind == "count" else kind, value * size, span, size)


def aligned(a: str, b: str) -> str:
    """`b`, with each quantity that `a` has too written as it is there."""
    in_a = quantities(a)
    for quantity in reversed(quantities(b)):
        if twin := next(filter(quantity.equals, in_a), None):
            b = b[: quantity.span[0]] + a[slice(*twin.span)] + b[quantity.span[1] :]
    return b


def differing(a: str, b: str) -> list[tuple[Quantity, Quantity]]:
    """Quantities of one kind that neither text shares with the other, paired in order."""
    in_a, in_b = quantities(a), quantities(b)
    only_b = [quantity for quantity in in_b if not any(map(quantity.equals, in_a))]
    pairs = []
    for first in (quantity for quantity in in_a if not any(map(quantity.equals, in_b))):
        if second := next((other for other in only_b if other.kind == first.kind), None):
            only_b.remove(second)
            pairs.append((first, second))
    return pairs
