"""How a value happens to be stored changes no result."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same, build, database, frame, people_and_events, requests, run_sql

import acora

PERSON = frame("id", (1,))


@pytest.fixture(params=["frame", "parquet", "csv"])
def stored(request, tmp_path):
    def stored(table, name="events"):
        if request.param == "frame":
            return table
        path = tmp_path / f"{name}.{request.param}"
        getattr(table, f"to_{request.param}")(path, index=False)
        return path

    return stored


def summed(events, rows=PERSON, columns=None, **table):
    schema = people_and_events(columns or {"x": "number"}, **table)
    return build(schema, {"people": rows, "events": events})("sum")


def test_a_marker_matches_in_single_precision(stored):
    assert summed(stored(pd.DataFrame({"id": 1, "x": np.float32([-99.9, 1])})), missing=[-99.9]) == [1]


def test_a_marker_matches_with_more_decimals(stored):
    assert summed(stored(pd.DataFrame({"id": 1, "x": ["-99.90", "-1.00", "1"]})), missing=[-99.9, -1]) == [1]


@pytest.mark.parametrize("marker", ["1900-01-01", "1900-01-01 00:00:00"])
def test_a_date_marker_matches_with_or_without_midnight(stored, marker):
    events = frame("id at@ x", (1, "1900-01-01", 100), (1, "2024-01-01 09:00", 1))
    assert summed(stored(events), requests("2024-02-01"), time="at", missing=[marker]) == [1]


@pytest.mark.parametrize("value", [True, "True"])
def test_a_truth_value_is_one_value_in_any_spelling(stored, value):
    events = frame("id void x", (1, True, 100), (1, False, 1))
    schema = people_and_events({"x": "number", "void": {"kind": "category", "exclude": [value]}})
    built = build(schema, {"people": PERSON, "events": stored(events)})
    assert (built("sum"), built.counts()) == ([1], {"false": [1]})
    assert_same(built.plan.transform(PERSON, {"events": events}), built.table)


@pytest.mark.parametrize(("sql", "expected"), [("n // 2", 3), ("LENGTH(CAST(n AS VARCHAR))", 1), ("n / 2", 3.5)])
def test_whole_numbers_stay_whole_in_sql(stored, sql, expected):
    assert summed(stored(frame("id n", (1, 7))), columns={"x": {"kind": "number", "sql": sql}}) == [expected]


def test_a_later_fraction_is_not_rounded(tmp_path):
    (tmp_path / "old.csv").write_text("id,n\n1,7\n")
    (tmp_path / "new.csv").write_text("id,n\n1,7.5\n")
    columns = {"half": {"kind": "number", "sql": "n / 2"}, "tens": {"kind": "number", "sql": "n // 10"}}
    plan = build(people_and_events(columns), {"people": PERSON, "events": tmp_path / "old.csv"}).plan
    assert plan.select("events_half_sum").transform(PERSON, {"events": tmp_path / "new.csv"}).iloc[0, 0] == 3.75
    with pytest.raises(acora.DataError, match=r"columns\.tens\.sql.*7\.5 is not a whole number"):
        plan.transform(PERSON, {"events": tmp_path / "new.csv"})


@pytest.mark.parametrize("with_gap", ["people", "events"])
def test_keys_still_meet_when_a_gap_has_made_one_side_floats(stored, with_gap):
    tables = {"people": frame("id", (7,), (8,)), "events": frame("id x", (7, 5), (8, 1))}
    plan = build(people_and_events({"x": "number"}), {"events": stored(tables["events"])}, tables["people"]).plan
    tables[with_gap].loc[1, "id"] = np.nan
    result = plan.transform(stored(tables["people"], "people"), {"events": stored(tables["events"])})
    assert result.events_x_sum.tolist() == [5, 0]


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo", "+05:30", "-03:00"])
@pytest.mark.parametrize("unit", ["us", "ns"])
def test_local_midnights_are_dates(strategy, zone, unit):
    def local(*times):
        return pd.to_datetime(times, format="ISO8601").as_unit(unit).tz_localize(zone)

    # In New York, 3 November 2024 had 25 hours.
    events = pd.DataFrame({"id": 1, "at": local("2024-11-03", "2024-01-01"), "x": [1, 10]})
    rows = pd.DataFrame({"id": 1, "cutoff": local("2024-11-03 12:00", "2024-11-03 23:30", "2024-11-04")})
    data = {"people": rows, "events": events}
    built = build(people_and_events({"x": "number"}, time="at"), data, strategy=strategy)
    assert built("sum") == [10, 10, 11]
    if unit == "us":
        assert run_sql(built.plan, data).events_x_sum.tolist() == [10, 10, 11]


def test_a_plan_fitted_on_times_still_treats_a_date_as_a_date(stored, strategy):
    rows = requests("2024-01-02 08:00", "2024-01-03")
    timed = {"people": rows, "events": frame("id at@", (1, "2024-01-01 09:00"))}
    plan = build(people_and_events({}, time="at"), timed).plan
    dated = stored(frame("id at", (1, date(2024, 1, 2))))
    assert plan.transform(rows, {"events": dated}, strategy=strategy).events_count.tolist() == [0, 1]


def test_a_time_among_dates_keeps_its_hour():
    rows = pd.DataFrame({"id": 1, "cutoff": pd.Series([date(2024, 1, 1), datetime(2024, 2, 1, 12)], dtype=object)})
    assert summed(frame("id at@ x", (1, "2024-02-01 08:00", 1)), rows, time="at") == [0, 1]


def test_saved_row_numbers_and_na_do_not_mislead_inference(tmp_path):
    (tmp_path / "events.csv").write_text(",id,x\n1,1,1.5\n2,1,NA\n3,1,2.5\n")
    frame("id age", (1, 30), (2, 40), (3, 50)).iloc[[2, 0, 1]].to_parquet(tmp_path / "people.parquet")
    schema = {"target": {"table": "people"}, "tables": {"people": {"key": "id"}, "events": {}}}
    built = build(schema | {"links": ["people.id = events.id"]}, tmp_path, PERSON)
    assert set(built.described["column"]) == {"", "age", "x"}
    assert built("mean") == [2]


def test_relative_paths_do_not_follow_the_working_directory(tmp_path, monkeypatch):
    for folder, x in (("a", 1), ("b", 2)):
        (tmp_path / folder / "data").mkdir(parents=True)
        (tmp_path / folder / "data" / "events.csv").write_text(f"id,x\n1,{x}\n")
    monkeypatch.chdir(tmp_path / "a")
    featurizer = acora.Featurizer(people_and_events({"x": "number"}), "data", ["sum"]).fit(PERSON)
    monkeypatch.chdir(tmp_path / "b")
    assert featurizer.transform(PERSON).iloc[0, 0] == featurizer.plan_.transform(PERSON).iloc[0, 0] == 1


def test_threads_can_share_a_plan_on_a_connection():
    plan = build(people_and_events({"x": "number"}), database({"events": frame("id x", (1, 5))}), PERSON).plan
    with ThreadPoolExecutor(3) as threads:
        assert {result.events_x_sum[0] for result in threads.map(plan.transform, [PERSON] * 12)} == {5}


@pytest.mark.parametrize(("folder", "source"), [("plain", "**/*.csv"), ("run[1]", "e*.csv")])
def test_a_file_behind_a_glob_is_never_replaced(tmp_path, folder, source):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "e1.csv").write_text("id,x\n1,5\n")
    plan = build(people_and_events({"x": "number"}), {"events": tmp_path / folder / source}, PERSON).plan
    for name in ("e1.csv", "e2.csv"):
        with pytest.raises(acora.OptionError, match="would change the input"):
            plan.save(tmp_path / folder / name)
    plan.save(tmp_path / folder / "plan.json")
