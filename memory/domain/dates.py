"""Periods of time named in a query. All are in UTC.

dateparser knows each language's words, and reads them. Its own search takes "may" and "2049" for dates and is slow,
so its words are first fitted into a few forms that are seldom anything else.
"""

import calendar
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from importlib import import_module
from typing import NamedTuple

LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pt", "ru", "ja", "zh")
MOST_PERIODS = 4
DAY = timedelta(days=1)
DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
YEAR = r"(?P<year>(?:19|20)[0-9]{2})"
DAY_OF_MONTH = r"[0-9]{1,2}(?:st|nd|rd|th|er|\.)?"
# A bare month or year needs its preposition: "may" is a verb, and 2049 a port.
IN = r"in|during|of|last|this|early|late|mid|im|em|en|nel|в"
NUMERIC = re.compile(
    rf"(?<![0-9.]){YEAR}[-/年](?P<month>[0-9]{{1,2}})(?:[-/月](?P<day>[0-9]{{1,2}}))?(?![0-9])"
    rf"|\b(?:in|during|em|en|nel|в|(?:start|end|spring|summer|autumn|fall|winter) of) (?P<alone>(?:19|20)[0-9]{{2}})\b"
)
UNTIL_NOW = re.compile(r"\b(?:(?:last|past) (\w+) |past )(day|week|month|year)s?\b")  # The library has no such form.
PARSING = threading.Lock()  # Its parsers share state.


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    words: str
    every_year: bool = False  # No year was given, so this is only the latest of several.


class Forms(NamedTuple):
    cues: frozenset[str]  # One of these is in every match, so most queries meet no pattern.
    patterns: dict[str, re.Pattern[str]]  # The most exact first.


def periods_in(query: str, now: datetime) -> list[Period]:
    text, now = " ".join(query.lower().split()), now.astimezone(UTC)
    found: list[Period] = []
    words = {*re.findall(r"[^\W\d]+", text), *text}
    patterns = [("numeric", "", NUMERIC), ("until now", "en", UNTIL_NOW)]
    for language in (language for language in LANGUAGES if not _forms(language).cues.isdisjoint(words)):
        patterns += [(form, language, pattern) for form, pattern in _forms(language).patterns.items()]
    for form, language, pattern in patterns:
        for match in list(pattern.finditer(text))[: MOST_PERIODS - len(found)]:
            with suppress(ValueError, OverflowError):  # Such as 31 February.
                found.append(_period(form, match, language, now))
                text = text[: match.start()] + "_" * len(match[0]) + text[match.end() :]
    return found


@cache
def _forms(language: str) -> Forms:
    info = import_module(f"dateparser.data.date_translation_data.{language}").info
    is_spaced = info.get("no_word_spacing") != "True"
    months = [name.lower() for month in calendar.month_name[1:] for name in info[month.lower()]]
    if is_spaced and language != "en":  # Their short forms are English words, as "set" and "out" are.
        months = [name for name in months if len(name) > 3 or name in info["may"]]
    days = [name.lower() for day in calendar.day_name for name in info[day.lower()]]
    # Short forms are words too, as "sat" is, and "segunda" without its "-feira".
    days = [name for name in days if len(name) >= (5 if is_spaced else 2) and f"{name}-feira" not in days]
    units = [name.lower() for unit in DAYS_IN for name in info[unit] if len(name) > 2 or not is_spaced]
    ago = [name for name in info["ago"] if name != "before"]
    named = [phrase for meaning, phrases in info["relative-type"].items() for phrase in phrases if _is_past(meaning)]
    named = [phrase for phrase in named if phrase != "hier"]  # "Yesterday" in French, but "here" in German and Dutch.
    named += ["last night", "this morning"] if language == "en" else []
    month, unit, count = _any_of(months), _any_of(units), r"(?:[0-9]{1,3}|[^\W\d]+)" if is_spaced else "[0-9]{1,3}"
    forms = {
        "day": rf"(?P<date>{DAY_OF_MONTH}(?: of| de)? {month}|{month}\.? ?(?:the )?{DAY_OF_MONTH}[日号]?)"
        rf"(?:,? ?(?:de )?{YEAR})?",
        "month": rf"(?:(?P<which>{IN})[ -])?(?P<date>{month})(?(which)|(?=\.?,? (?:of |de )?(?:19|20)))"
        rf"(?:\.?,? (?:of |de )?{YEAR})?",
        "ago": rf"{count} ?{unit} ?{_any_of(ago)}|{_any_of(ago)} {count} {unit}",
        "named": _any_of(named),
        "weekday": rf"(?:(?:last|on|this) )?(?P<date>{_any_of(days)})",
    }
    edges = r"(?<![\w.])(?:{})(?!\w)" if is_spaced else "(?<![0-9])(?:{})"
    ends = (re.findall(r"[^\W\d]+", name)[-1] for name in (*months, *days, *units, *named))
    cues = frozenset(end if is_spaced else end[-1] for end in ends)
    return Forms(cues, {form: re.compile(edges.format(pattern)) for form, pattern in forms.items()})


def _is_past(meaning: str) -> bool:
    return bool(re.fullmatch(r"\d (day|week|month|year) ago", meaning))


def _any_of(names: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})"


def _period(form: str, match: re.Match[str], language: str, now: datetime) -> Period:
    """Raises ValueError if the words are no date after all."""
    words, parts = match[0], match.groupdict()
    if form == "numeric":
        start = datetime(
            int(match["alone"] or match["year"]), int(match["month"] or 1), int(match["day"] or 1), tzinfo=UTC
        )
        return Period(*_span("day" if match["day"] else "month" if match["month"] else "year", start), words)
    if form == "until now":
        return Period(_read(f"{match[1] or 1} {match[2]}s ago", language, now.date())[0], now, words)
    if form in ("day", "month"):
        start = _read(f"{match['date']} {match['year'] or 2000}", language, now.date())[0]  # 2000 had a 29 February.
        if match["year"]:
            return Period(*_span(form, start), words)
        is_over = parts.get("which") == "last"
        spans = (span for back in range(9) for span in _in_year(form, start, now.year - back))
        latest = next(span for span in spans if span[is_over] <= now)
        return Period(*latest, words, parts.get("which") not in ("last", "this"))
    then, unit = _read(parts.get("date") or words, language, now.date())
    if form == "ago" and unit != "day":
        return Period(then - DAY * DAYS_IN[unit] / 2, then + DAY * (DAYS_IN[unit] / 2 + 0.5), words)
    start, end = _span(unit, then)
    return Period(start, end if unit == "day" else min(end, now), words)


@lru_cache(maxsize=1000)
def _read(words: str, language: str, today: date) -> tuple[datetime, str]:
    """The time, and whether it stands for a day, a week, a month or a year."""
    from dateparser.date import DateDataParser  # Slow to import, and no command needs it.

    options = {"RELATIVE_BASE": datetime.combine(today, time(12)), "PREFER_DATES_FROM": "past", "TIMEZONE": "UTC"}
    with PARSING:
        found = DateDataParser([language], settings=options | {"PREFER_DAY_OF_MONTH": "first"}).get_date_data(words)
    if not found.date_obj:
        raise ValueError(words)
    return found.date_obj.replace(tzinfo=UTC), found.period


def _in_year(unit: str, moment: datetime, year: int) -> Iterator[tuple[datetime, datetime]]:
    with suppress(ValueError):  # 29 February.
        yield _span(unit, moment.replace(year=year))


def _span(unit: str, moment: datetime) -> tuple[datetime, datetime]:
    """The calendar's day, week, month or year that the moment is in."""
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    if unit == "year":
        return (start := day.replace(month=1, day=1)), start.replace(year=start.year + 1)
    if unit == "month":
        return (start := day.replace(day=1)), start + DAY * calendar.monthrange(day.year, day.month)[1]
    start = day - DAY * day.weekday() if unit == "week" else day
    return start, start + DAY * DAYS_IN[unit]


def occurrences(period: Period) -> Iterator[tuple[float, float]]:
    """The period as timestamps; without a year, in each of the last ten."""
    for back in range(10 if period.every_year else 1):
        with suppress(ValueError):  # 29 February.
            start = period.start.replace(year=period.start.year - back)
            yield start.timestamp(), (start + (period.end - period.start)).timestamp()
