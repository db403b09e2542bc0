"""Periods of time named in a query, in English or as ISO dates. All are in UTC."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

DAY = timedelta(days=1)
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "ten": 10}
DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}

MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
DAY_OF_MONTH = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?\b"
YEAR = r"(?P<year>(?:19|20)[0-9]{2})\b"
COUNT = rf"(?P<count>[0-9]{{1,3}}|{'|'.join(NUMBERS)}) (?P<unit>day|week|month|year)s?"
# Most exact first. A bare month or year needs its preposition: "may" is a verb, and 2049 a port.
ABSOLUTE = [
    r"(?<![0-9.])(?P<year>(?:19|20)[0-9]{2})[-/年](?P<month>[0-9]{1,2})(?:[-/月](?P<day>[0-9]{1,2}))?(?![0-9])",
    rf"(?<![\w.]){DAY_OF_MONTH}(?: of)? {MONTH}(?:,? ?{YEAR})?",
    rf"\b{MONTH} (?:the )?{DAY_OF_MONTH}(?:,? ?{YEAR})?",
    rf"\b{MONTH},? (?:of )?{YEAR}",
    rf"\b(?P<which>in|during|of|last|this|early|late|mid)[ -]{MONTH}",
    rf"\b(?:in|during|(?:start|end|spring|summer|autumn|fall|winter) of) {YEAR}",
]
RELATIVE = [
    rf"\b{COUNT} (?P<ago>ago)\b",
    rf"\b(?:last|past) {COUNT}\b",
    r"\b(?P<which>last|this|past) (?P<unit>week|month|year)\b",
    rf"\b(?:last|on|this) (?P<weekday>{'|'.join(WEEKDAYS)})\b",
    r"\b(?P<word>today|yesterday|last night|this morning)\b",
]


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    words: str
    every_year: bool = False  # No year was given, so this is only the latest of several.


def periods_in(query: str, now: datetime) -> list[Period]:
    text, found = " ".join(query.lower().split()), []
    for pattern in ABSOLUTE + RELATIVE:
        for match in list(re.finditer(pattern, text)):
            parts = {name: value for name, value in match.groupdict().items() if value}
            try:
                span = _absolute(parts, now) if pattern in ABSOLUTE else _relative(parts, now)
            except (ValueError, OverflowError):  # Such as 31 February.
                continue
            recurs = pattern in ABSOLUTE and "year" not in parts and not match[0].startswith(("last", "this"))
            found.append(Period(*span, match[0], recurs))
            text = text[: match.start()] + "_" * len(match[0]) + text[match.end() :]
    return found[:4]


def _absolute(parts: dict[str, str], now: datetime) -> tuple[datetime, datetime]:
    month = parts.get("month", "")
    number = int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1 if month else 1
    day = int(parts.get("day", 1))
    year = now.year - ((number, day) > (now.month, now.day) or (parts.get("which") == "last" and number == now.month))
    while (number, day) == (2, 29) and not calendar.isleap(year):
        year -= 1
    year = int(parts.get("year", year))
    start = datetime(year, number, day, tzinfo=UTC)
    if "day" in parts:
        return start, start + DAY
    return start, start + DAY * calendar.monthrange(year, number)[1] if month else start.replace(year=year + 1)


def _relative(parts: dict[str, str], now: datetime) -> tuple[datetime, datetime]:
    today = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    if "word" in parts:
        start = today - DAY if parts["word"] in ("yesterday", "last night") else today
        return start, start + DAY
    if "weekday" in parts:
        start = today - DAY * ((today.weekday() - WEEKDAYS.index(parts["weekday"])) % 7 or 7)
        return start, start + DAY
    unit = DAY * DAYS_IN[parts["unit"]]
    if parts.get("which") in ("this", "last"):
        start = _beginning(parts["unit"], today)
        return (start, now) if parts["which"] == "this" else (_beginning(parts["unit"], start - DAY), start)
    count = parts.get("count", "1")
    then = now - unit * (NUMBERS.get(count) or int(count))
    return (then - unit / 2, then + unit / 2) if "ago" in parts else (then, now)


def _beginning(unit: str, day: datetime) -> datetime:
    if unit == "week":
        return day - DAY * day.weekday()
    return day.replace(day=1, month=1 if unit == "year" else day.month)


def occurrences(period: Period) -> Iterator[tuple[float, float]]:
    """The period as timestamps; without a year, in each of the last ten."""
    for back in range(10 if period.every_year else 1):
        with suppress(ValueError):  # 29 February.
            start = period.start.replace(year=period.start.year - back)
            yield start.timestamp(), (start + (period.end - period.start)).timestamp()
