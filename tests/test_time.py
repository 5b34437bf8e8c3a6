"""Which rows count at a cutoff."""

import json
from datetime import date

import pandas as pd
import pytest
from helpers import build, database, frame, in_new_process, people_and_events, requests, run_sql

import acora

AMOUNTS = people_and_events({"amount": "number"}, time="at")


@pytest.mark.parametrize("precision", ["day", "exact"])
def test_a_row_at_the_cutoff_does_not_count(strategy, precision):
    events = frame("id at@ amount", (1, "2024-02-10", 10), (1, "2024-03-01", 5))
    schema = people_and_events({"amount": "number"}, time="at", precision=precision)
    assert build(schema, {"events": events}, requests("2024-03-01"), strategy=strategy)("sum") == [10]


def test_a_row_one_microsecond_before_the_cutoff_counts(strategy):
    events = frame("id at@ amount", (1, "2024-02-29 23:59:59.999999", 10))
    assert build(AMOUNTS, {"events": events}, requests("2024-03-01"), strategy=strategy)("sum") == [10]


def test_windows_include_their_start_and_months_follow_the_calendar(strategy):
    events = frame("id at@", *((1, f"2024-{day}") for day in ["03-30", "03-24", "03-01", "02-29", "02-28"]))
    expected = {"7d": [2], "30d": [3], "1mo": [4], "all": [5]}
    schema = people_and_events({}, time="at")
    got = build(schema, {"events": events}, requests("2024-03-31"), windows=list(expected), strategy=strategy)
    assert {window: got("count", window=window) for window in expected} == expected


def test_the_later_of_time_and_known_decides(strategy):
    labs = frame(
        "id at@ stored@", (1, "2024-01-01 08:00", "2024-01-01 11:00"), (1, "2024-01-01 13:00", "2024-01-01 09:00")
    )
    X = requests("2024-01-01 10:00", "2024-01-01 12:00", "2024-01-01 14:00")
    got = build(people_and_events({}, time="at", known="stored"), {"events": labs}, X, strategy=strategy)
    assert got("count") == [0, 1, 2]


def test_windows_and_recency_use_time_not_known(strategy):
    events = frame("id at@ stored@", (1, "2024-01-01", "2024-01-20"))
    schema = people_and_events({}, time="at", known="stored")
    got = build(schema, {"events": events}, requests("2024-01-21"), windows=["7d", "all"], strategy=strategy)
    assert (got("count"), got("count", window="7d"), got("recency")) == ([1], [0], [20])


@pytest.mark.parametrize(("first", "corrected"), [(1, 9), (9, 1)])
def test_a_correction_is_last_only_once_it_is_known(strategy, first, corrected):
    events = frame(
        "id at@ stored@ x", (1, "2024-01-01", "2024-01-01", first), (1, "2024-01-01", "2024-01-10", corrected)
    )
    schema = people_and_events({"x": "number"}, time="at", known="stored")
    got = build(schema, {"events": events}, requests("2024-01-05", "2024-01-11"), strategy=strategy)
    assert got("last") == [first, corrected]


@pytest.mark.parametrize("stay_clock", ["discharged", "admitted"])
def test_undated_diagnoses_borrow_the_discharge_time(strategy, stay_clock):
    schema = {
        "target": {"table": "people", "cutoff": "cutoff"},
        "tables": {
            "people": {"columns": {}},
            "stays": {"key": "stay", "time": stay_clock, "columns": {}},
            "diagnoses": {"time": "stays.discharged", "columns": {"code": "code"}},
        },
        "links": ["people.id = stays.id", "stays.stay = diagnoses.stay"],
    }
    data = {
        "stays": frame(
            "id stay admitted@ discharged@", (1, "A", "2024-01-01", "2024-01-05"), (1, "B", "2024-02-01", "2024-02-09")
        ),
        "diagnoses": frame("stay code", ("A", "X"), ("B", "Y")),
    }
    got = build(schema, data, requests("2024-02-02", "2024-02-10"), strategy=strategy)
    assert got.counts() == {"X": [1, 1], "Y": [0, 1]}


def test_a_history_table_gives_the_row_valid_at_each_cutoff(strategy):
    ratings = frame(
        "id since@ until@ rating", (1, "2024-01-01", "2024-02-01", "A"), (1, "2024-02-01", "2024-03-01", "B")
    )
    X = requests("2024-01-15", "2024-02-01", "2024-02-15", "2024-03-01", "2024-03-15")
    got = build(people_and_events(None, valid=["since", "until"]), {"events": ratings}, X, strategy=strategy)
    assert got.counts() == {"A": [1, 0, 0, 0, 0], "B": [0, 1, 1, 0, 0]}
    assert "until" not in set(got.described["column"])


def test_a_span_with_no_end_is_open(strategy):
    limits = frame("id since@ until@ x", (1, "2024-01-01", "2024-02-01", 5), (1, "2024-02-01", None, 7))
    schema = people_and_events({"x": "number"}, valid=["since", "until"])
    got = build(schema, {"events": limits}, requests("2023-12-31", "2030-01-01"), strategy=strategy)
    assert got("value") == [None, 7]


def test_overlapping_spans_are_refused():
    limits = frame("id since@ until@ x", (1, "2024-01-01", "2024-02-02", 5), (1, "2024-02-01", None, 7))
    with pytest.raises(acora.DataError, match=r"events\.valid.*overlap"):
        build(people_and_events({"x": "number"}, valid=["since", "until"]), {"events": limits}, requests("2024-03-01"))


@pytest.mark.parametrize("day", [date(2024, 1, 2), pd.Timestamp("2024-01-02"), "2024-01-02"], ids=repr)
def test_a_date_without_a_time_counts_only_from_the_next_day(strategy, day):
    X = requests("2024-01-02 08:00", "2024-01-03 00:00")
    got = build(AMOUNTS, {"events": frame("id at amount", (1, day, 1))}, X, strategy=strategy)
    assert got("count") == [0, 1]


@pytest.mark.parametrize(("precision", "at", "count"), [("exact", "2024-01-02", 1), ("day", "2024-01-02 01:00", 0)])
def test_precision_overrides_what_the_data_suggests(strategy, precision, at, count):
    schema = people_and_events({}, time="at", precision=precision)
    got = build(schema, {"events": frame("id at@", (1, at))}, requests("2024-01-02 08:00"), strategy=strategy)
    assert got("count") == [count]


def test_precision_is_decided_at_fit():
    X = requests("2024-01-02 08:00")
    plan = build(AMOUNTS, {"events": frame("id at@ amount", (1, "2024-01-01 12:00", 1))}, X).plan
    only_midnights = frame("id at@ amount", (1, "2024-01-02", 1))
    assert list(plan.transform(X, {"events": only_midnights})["events_count"]) == [1]


def print_zoned_counts():
    events = frame("id at@ amount", (1, "2024-01-02 03:00+00:00", 1))
    X, counts = requests("2024-01-02 00:00", "2024-01-02 04:00"), []
    for data in ({"events": events}, database({"events": events})):
        for strategy in ("join", "accumulate"):
            got = build(AMOUNTS, data, X, strategy=strategy)
            counts += [got("count"), list(run_sql(got.plan, {"people": X, "events": events})["events_count"])]
    print(json.dumps(counts))


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_the_machines_time_zone_changes_nothing(zone):
    assert json.loads(in_new_process(print_zoned_counts, TZ=zone)) == [[0, 1]] * 8


def test_durations_are_elapsed_days_not_calendar_boundaries(strategy):
    schema = people_and_events({}, time="at")
    schema["tables"]["people"]["columns"] = {"born": "date"}
    data = {
        "people": frame("id cutoff@ born@", (1, "2001-01-01", "2000-12-31"), (2, "2001-01-01 01:00", None)),
        "events": frame("id at@", (2, "2000-12-31 23:00")),
    }
    got = build(schema, data, strategy=strategy)
    assert got("value", column="born") == [1, None]
    assert got("recency") == [None, pytest.approx(2 / 24)]


def test_span_first_last_and_trend_follow_time(strategy):
    rows = [(1, "2024-01-05", 9), (1, "2024-01-01", 1), (1, "2024-01-03", 5), (1, "2024-01-07", None)]
    statistics = ["span", "first", "last", "trend"]
    data = {"events": frame("id at@ amount", *rows)}
    got = build(AMOUNTS, data, requests("2024-01-02", "2024-01-10"), statistics=statistics, strategy=strategy)
    assert [got(name) for name in statistics] == [[0, 6], [1, 1], [1, 9], [None, pytest.approx(2)]]


def test_a_numeric_clock_is_measured_in_its_own_units(strategy):
    events = frame("id at amount", (1, -5, 1), (1, 89, 2), (1, 90, 4), (1, 100, 8))
    got = build(AMOUNTS, {"events": events}, frame("id cutoff", (1, 100)), windows=[10, "all"], strategy=strategy)
    assert (got("sum"), got("sum", window="10"), got("recency"), got("span")) == ([7], [4], [10], [95])


@pytest.mark.parametrize("rule", [{"keep": {"latest": "end"}}, {"where": "NOT amended"}])
def test_a_later_version_of_a_parent_does_not_hide_its_children(strategy, rule):
    schema = {
        "target": {"table": "people", "cutoff": "cutoff"},
        "windows": ["all"],
        "tables": {
            "people": {"columns": {}},
            "stays": {"key": "stay", "time": "end", "columns": {}, **rule},
            "codes": {"time": "stays.end", "columns": {}},
        },
        "links": ["people.id = stays.id", "stays.stay = codes.stay"],
    }
    stays = frame("id stay end@ amended", (1, 5, "2024-01-05", False), (1, 5, "2024-03-01", True))
    data = {"people": requests("2024-02-01"), "stays": stays, "codes": frame("stay", (5,))}
    assert build(schema, data, strategy=strategy)("count", table="codes") == [1]
