"""Which rows meet which, and what comes out for each."""

from decimal import Decimal

import pandas as pd
import pytest
from helpers import build, frame, people_and_events, requests

import acora

AMOUNTS = people_and_events({"amount": "number"})


def test_repeated_requests_keep_their_order_and_do_not_double_counts(strategy):
    X = frame("id cutoff@", (2, "2024-02-01"), (1, "2024-02-01"), (2, "2024-02-01"))
    events = frame("id at@", (1, "2024-01-01"), (2, "2024-01-01"), (2, "2024-01-02"))
    assert build(people_and_events({}, time="at"), {"events": events}, X, strategy=strategy)("count") == [2, 1, 2]


@pytest.mark.parametrize(
    "parents", [[(1, 23), (12, 3)], [("1", "23"), ("12", "3")], [("a|b", "c"), ("a", "b|c")]], ids=str
)
def test_the_parts_of_a_composite_key_do_not_run_together(parents):
    schema = people_and_events({}) | {"links": ["people.(a, b) = events.(a, b)"]}
    schema["tables"]["people"]["key"] = ["a", "b"]
    assert build(schema, {"people": frame("a b", *parents), "events": frame("a b", parents[0])})("count") == [1, 0]


def test_two_links_between_the_same_tables_give_separate_columns():
    schema = {
        "target": {"table": "accounts"},
        "tables": {"accounts": {"key": "id"}, "transfers": {"columns": {"amount": "number"}}},
        "links": ["accounts.id = transfers.sender", "accounts.id = transfers.receiver"],
    }
    data = {"accounts": frame("id", (1,), (2,)), "transfers": frame("sender receiver amount", (1, 2, 5))}
    got = build(schema, data, statistics=["sum"], depth=1)
    assert got("sum", path="accounts > transfers[sender]") == [5, 0]
    assert got("sum", path="accounts > transfers[receiver]") == [0, 5]
    assert ["sender" in got.plan.names[0], "receiver" in got.plan.names[1]] == [True, True]


def with_lookup(*rows, **rules):
    schema = people_and_events({})
    schema["tables"]["codes"] = {"key": "code", "columns": {"price": "number"}, **rules}
    schema["links"].append("events.code = codes.code")
    events = frame("id code", (1, "A"), (1, "Z"))
    return schema, {"people": frame("id", (1,)), "events": events, "codes": frame("code price version", *rows)}


def test_an_orphan_still_counts_and_is_reported():
    with pytest.warns(acora.AcoraWarning, match=r"1 of 2 rows of events are orphans.*'Z'"):
        got = build(*with_lookup(("A", 3, 1)))
    assert got("count", path="people > events") == [2]
    assert got("sum", path="people > events > codes") == [3]
    assert len(got.plan.notes) == 1


def test_a_repeated_key_is_an_error_that_names_it():
    with pytest.raises(acora.DataError, match=r"codes\.key: code must be unique.*'A'.*keep"):
        build(*with_lookup(("A", 3, 1), ("A", 4, 2)))


def test_a_key_that_is_repeated_only_after_fit_is_an_error_too():
    schema, data = with_lookup(("A", 3, 1), ("Z", 4, 1))
    plan = build(schema, data).plan
    with pytest.raises(acora.DataError, match="code must be unique"):
        plan.transform(data["people"], with_lookup(("A", 3, 1), ("A", 4, 2))[1])


@pytest.mark.parametrize(("keep", "price"), [({"latest": "version"}, 3), ({"earliest": "version"}, 4), ("any", 5)])
@pytest.mark.parametrize("order", [1, -1])
def test_keep_chooses_one_row_of_a_repeated_key(keep, price, order):
    rows = [("A", 3, 10), ("A", 4, 9), ("A", 5, None), ("Z", 0, 1)][::order]
    assert build(*with_lookup(*rows, keep=keep))("sum", path="people > events > codes") == [price]


def test_keep_chooses_among_the_rows_visible_at_each_cutoff(strategy):
    schema = people_and_events({"x": "number"}, key="id", time="at", keep={"latest": "at"})
    events = frame("id at@ x", (1, "2024-01-01", 5), (1, "2024-02-01", 3))
    got = build(schema, {"events": events}, requests("2024-01-01", "2024-02-01", "2024-03-01"), strategy=strategy)
    assert got("value") == [None, 5, 3]


def test_no_rows_differs_from_a_row_with_a_null_amount():
    got = build(AMOUNTS, {"people": frame("id", ("P",), ("Q",)), "events": frame("id amount", ("Q", None))})
    assert (got("count"), got("sum"), got("mean")) == ([0, 1], [0, 0], [None, None])
    assert set(map(str, got.table.dtypes)) == {"float64"}


def test_null_identifiers_match_nothing():
    data = {"people": frame("id", (1,), (None,)), "events": frame("id amount", (1, 1), (None, 2))}
    assert build(AMOUNTS, data)("sum") == [1, 0]


def test_a_missing_marker_in_a_link_column_matches_nothing():
    data = {"people": frame("id", (1,), (-1,)), "events": frame("id amount", (1, 1), (-1, 2))}
    assert build(people_and_events({"amount": "number"}, missing=[-1]), data)("sum") == [1, 0]


@pytest.mark.parametrize("seven", [7.0, "7", Decimal("7.00")], ids=repr)
def test_identifiers_meet_whatever_their_types(seven):
    assert build(AMOUNTS, {"people": frame("id", (7,), (8,)), "events": frame("id amount", (seven, 5))})("sum") == [
        5,
        0,
    ]


@pytest.mark.parametrize("spell", [int, str])
def test_identifiers_too_large_for_a_float_stay_apart(spell):
    data = {"people": frame("id", (2**53,), (2**53 + 1,)), "events": frame("id amount", (spell(2**53 + 1), 5))}
    assert build(AMOUNTS, data)("sum") == [0, 5]


def test_text_identifiers_keep_their_leading_zeros():
    data = {"people": frame("id", ("007",), ("7",)), "events": frame("id amount", ("007", 5))}
    assert build(AMOUNTS, data)("sum") == [5, 0]
    with pytest.raises(acora.DataError, match=r"events\.id.*'007'.*leading zeros"):
        build(AMOUNTS, data | {"people": pd.DataFrame({"id": [7]})})


def test_a_link_that_matches_nothing_is_reported():
    with pytest.warns(acora.AcoraWarning, match="no row of events matches"):
        got = build(AMOUNTS, {"people": frame("id", (1,)), "events": frame("id amount", (2, 5))})
    assert got("count") == [0]
