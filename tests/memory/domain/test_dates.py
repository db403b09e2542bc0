from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.domain.dates import occurrences, periods_in

NOW = datetime(2025, 3, 12, 15, tzinfo=UTC)  # A Wednesday.


@pytest.mark.parametrize(
    ("query", "start", "end"),
    [
        ("on 2024-02-29", "2024-02-29", "2024-03-01"),
        ("the 3rd of May, 2023", "2023-05-03", "2023-05-04"),
        ("Sept 9 2021", "2021-09-09", "2021-09-10"),
        ("December 2022", "2022-12-01", "2023-01-01"),
        ("2023年7月", "2023-07-01", "2023-08-01"),
        ("in June", "2024-06-01", "2024-07-01"),
        ("during 2020", "2020-01-01", "2021-01-01"),
        ("last March", "2024-03-01", "2024-04-01"),
        ("29 February", "2024-02-29", "2024-03-01"),
        ("yesterday", "2025-03-11", "2025-03-12"),
        ("last Wednesday", "2025-03-05", "2025-03-06"),
        ("last week", "2025-03-03", "2025-03-10"),
        ("last month", "2025-02-01", "2025-03-01"),
        ("the past 3 days", "2025-03-09", "2025-03-12"),
        ("two weeks ago", "2025-02-23", "2025-03-02"),
        ("what did we agree Friday?", "2025-03-07", "2025-03-08"),
        ("last night", "2025-03-11", "2025-03-12"),
        ("5 days ago", "2025-03-07", "2025-03-08"),
        ("что было вчера?", "2025-03-11", "2025-03-12"),
        ("в пятницу", "2025-03-07", "2025-03-08"),
        ("5 дней назад", "2025-03-07", "2025-03-08"),
        ("o que decidimos ontem", "2025-03-11", "2025-03-12"),
        ("na sexta-feira", "2025-03-07", "2025-03-08"),
        ("em 3 de maio de 2023", "2023-05-03", "2023-05-04"),
        ("am 3. Oktober 2024", "2024-10-03", "2024-10-04"),
        ("vor 3 Tagen", "2025-03-09", "2025-03-10"),
        ("letzte Woche", "2025-03-03", "2025-03-10"),
        ("im Januar", "2025-01-01", "2025-02-01"),
        ("il y a 2 jours", "2025-03-10", "2025-03-11"),
        ("我们昨天说了什么", "2025-03-11", "2025-03-12"),
        ("上个月的订单", "2025-02-01", "2025-03-01"),
        ("3月5日的会议", "2025-03-05", "2025-03-06"),
    ],
)
def test_periods(query, start, end):
    assert [(f"{period.start:%F}", f"{period.end:%F}") for period in periods_in(query, NOW)] == [(start, end)]


@pytest.mark.parametrize(
    "query",
    [
        "may I deploy",
        "port 2049",
        "31 February",
        "version 2024-77",
        "march on",
        "ticket 72019-4",
        "Python 3.11 may break",
        "a block size of 2048",
        "he sat in the sun",
        "4. Set the port",
        "two days before the release",
        "a segunda versão",
        "Wo steht hier die Regel?",
        "the last few weeks",
    ],
)
def test_what_only_looks_like_a_date(query):
    assert periods_in(query, NOW) == []


YEARS = [datetime.fromisoformat(f"{year}-01-01") for year in (1000, 9000)]
PIECES = ["in", "last", "this", "may", "31", "999", "years", "ago", "2024", "-", "2", "past", "week", "0", "days"]


@given(st.lists(st.sampled_from(PIECES)), st.datetimes(*YEARS, timezones=st.just(UTC)))
def test_any_period_runs_forward(pieces, now):
    assert all(start <= end for period in periods_in(" ".join(pieces), now) for start, end in occurrences(period))


def test_a_day_without_a_year_is_that_day_in_each_year():
    [period] = periods_in("5 March", NOW)
    assert {f"{datetime.fromtimestamp(start, UTC):%m-%d}" for start, _ in occurrences(period)} == {"03-05"}
