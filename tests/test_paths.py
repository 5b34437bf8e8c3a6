"""Which paths are followed, through which windows, and how they share the budget."""

import numpy as np
import pandas as pd
import pytest
from helpers import build, frame, people_and_events, requests

import acora

ONE = frame("id", (1,))


def schema_of(tables, *links, **target):
    """The first table is the target."""
    return {"target": {"table": next(iter(tables)), **target}, "tables": tables, "links": list(links)}


def paths(got):
    return list(dict.fromkeys(got.described["path"]))


def shop(**options):
    schema = schema_of(
        {"people": {}, "orders": {"key": "order"}, "items": {"key": "item"}, "scans": {}, "towns": {"key": "town"}},
        "people.id = orders.id",
        "orders.order = items.order",
        "items.item = scans.item",
        "people.town = towns.town",
    )
    data = {
        "people": frame("id town", (1, "T")),
        "orders": frame("id order fee", (1, 10, 1), (1, 11, 2)),
        "items": frame("order item price", (10, 100, 5), (10, 101, 7)),
        "scans": frame("item", (100,)),
        "towns": frame("town size", ("T", 9)),
    }
    return build(schema, data, **options)


def test_paths_are_breadth_first_and_depth_counts_only_to_many_steps():
    everything = ["people > towns", "people > orders", "people > orders > items", "people > orders > items > scans"]
    with pytest.warns(acora.AcoraWarning, match="scans gives no features.*depth 2"):
        assert paths(shop()) == everything[:3]
    with pytest.warns(acora.AcoraWarning, match="depth 0"):
        assert paths(shop(depth=0)) == everything[:1]
    assert paths(shop(depth=3)) == everything


def test_children_do_not_multiply_their_parents_rows():
    got = shop(depth=3)
    assert (got("sum", column="fee"), got("sum", column="price"), got("value", column="size")) == ([3], [12], [9])


@pytest.mark.parametrize("labs_link", ["people.id = labs.id", "visits.id = labs.id"])
def test_two_to_many_tables_never_multiply_each_other(labs_link):
    schema = schema_of({"people": {}, "visits": {}, "labs": {}}, "people.id = visits.id", labs_link)
    got = build(schema, {"visits": frame("id", (1,), (1,), (1,)), "labs": frame("id x", (1, 1), (1, 2))}, ONE)
    assert (got("count", table="visits"), got("count", table="labs"), got("sum")) == ([3], [2], [3])


def test_a_lookup_counts_once_for_each_row_that_reaches_it():
    tables = {"people": {}, "fills": {}, "drugs": {"key": "drug"}}
    schema = schema_of(tables, "people.id = fills.id", "fills.drug = drugs.drug")
    data = {"fills": frame("id drug", (1, "A"), (1, "A"), (1, "B")), "drugs": frame("drug price", ("A", 5), ("B", 1))}
    got = build(schema, data, ONE, depth=1)
    assert got("sum") == [11]
    assert list(got.find("count")["table"]) == ["fills"]


def test_a_path_may_return_to_the_target_but_not_straight_back():
    schema = schema_of(
        {"papers": {"key": "id"}, "cites": {}, "words": {}},
        "papers.id = cites.source",
        "cites.cited = papers.id",
        "papers.id = words.id",
    )
    data = {
        "papers": frame("id pages", (1, 10), (2, 20), (3, 40)),
        "cites": frame("source cited", (1, 2), (1, 3), (1, 1)),
        "words": frame("id word", (1, "own"), (2, "graph"), (3, "graph")),
    }
    got = build(schema, data, data["papers"][:1])
    cited = "papers > cites[source] > papers[from cited]"
    # The paper also cites itself, and is still not its own neighbour.
    assert got("sum", path=cited) == [60]
    assert got.counts(path=f"{cited} > words") == {"graph": [2]}
    assert not [path for path in paths(got) if "words > papers" in path or "[source] > papers[from source]" in path]


def test_a_table_linked_to_itself_is_followed_both_ways():
    staff = frame("id boss pay", (1, None, 100), (2, 1, 20), (3, 1, 30), (4, 2, 4))
    got = build(schema_of({"staff": {"key": "id"}}, "staff.boss = staff.id"), {"staff": staff})
    assert got("value", path="staff > staff[id]") == [None, 100, 100, 20]
    assert got("value", path="staff > staff[id] > staff[id]") == [None, None, None, 100]
    assert got("sum", path="staff > staff[boss]") == [50, 4, 0, 0]
    assert got("sum", path="staff > staff[id] > staff[boss]") == [0, 30, 20, 0]


def loans(strategy="auto", **rules):
    tables = {"loans": {"key": "loan", "columns": {"amount": "number"}, **rules}, "branches": {"key": "branch"}}
    schema = schema_of(tables, "loans.branch = branches.branch", cutoff="cutoff")
    rows = [(1, "2024-01-01", "2024-01-01", 1), (2, "2024-02-01", "2024-01-15", 2), (3, "2024-03-01", "2024-02-15", 4)]
    data = {"loans": frame("loan cutoff@ filed@ amount", *rows).assign(branch="B"), "branches": frame("branch", ("B",))}
    return build(schema, data, strategy=strategy)


def test_a_return_to_a_dated_target_sees_earlier_rows_but_not_the_row_itself(strategy):
    assert loans(strategy, time="filed")("sum", path="loans > branches > loans") == [0, 1, 3]


def test_a_return_to_an_undated_table_is_skipped_under_a_cutoff():
    got = loans()
    assert paths(got) == ["loans"]
    assert "no clock" in got.plan.skipped["loans > branches > loans"]


def test_a_return_to_a_target_without_a_key_is_skipped():
    assert "no `key`" in loans(time="filed", key=None).plan.skipped["loans > branches > loans"]


def test_paths_read_the_stored_table_not_the_requested_rows():
    people = frame("id home x", (1, "H", 1), (2, "H", 2), (3, "H", 4))
    schema = schema_of({"people": {"key": "id"}, "homes": {"key": "home"}}, "people.home = homes.home")
    got = build(
        schema, {"people": people, "homes": frame("home", ("H",))}, frame("id home x", (1, "H", 50), (9, "H", 60))
    )
    assert (got("value"), got("sum")) == ([50, 60], [6, 7])


@pytest.mark.parametrize(("people", "skipped"), [(30, False), (3000, True)])
def test_an_optional_path_is_skipped_only_if_it_would_explode(people, skipped):
    # Everyone takes the same drug, so the return pairs every fill with every other.
    tables = {"people": {}, "fills": {"columns": {"prescriber": "id"}}, "drugs": {"key": "drug"}}
    schema = schema_of(tables, "people.id = fills.id", "fills.drug = drugs.drug")
    X = pd.DataFrame({"id": range(people)})
    got = build(schema, {"fills": X.assign(drug="A", prescriber=X["id"]), "drugs": frame("drug", ("A",))}, X)
    around = "people > fills > drugs > fills"
    assert (around in got.plan.skipped, around in paths(got)) == (skipped, not skipped)
    assert got("count", path="people > fills") == [1] * people


def test_one_table_can_be_listed_twice_with_different_conditions(tmp_path):
    (tmp_path / "moves.csv").write_text("id,amount\n1,10\n1,9\n1,-3\n")
    tables = {
        name: {"source": "moves.csv", "where": f"amount {sign} 0"} for name, sign in [("ins", ">"), ("outs", "<")]
    }
    got = build(schema_of({"people": {}} | tables, "people.id = ins.id", "people.id = outs.id"), tmp_path, ONE)
    assert (got("sum", table="ins"), got("sum", table="outs")) == ([19], [-3])


@pytest.mark.parametrize(
    ("step", "windows"),
    [("D", ["all", "90d", "30d", "7d"]), ("h", ["all", "1d", "6h"]), (None, ["all", "100", "20", "10"])],
)
def test_windows_are_chosen_from_the_ages_of_the_rows_and_stored(step, windows):
    # Each is the round length nearest to holding 50%, 15% or 4% of 200 evenly spaced rows (100 for hours).
    ages = np.arange(1, 101 if step == "h" else 201)
    cutoff = pd.Timestamp("2024-01-01") if step else 1000
    events = pd.DataFrame({"id": 1, "at": cutoff - (pd.to_timedelta(ages, step) if step else ages)})
    X = frame("id cutoff", (1, cutoff))
    got = build(people_and_events({}, time="at") | {"windows": []}, {"events": events}, X, statistics=["count"])
    assert got.plan.windows == windows
    assert list(got.plan.transform(X, {"events": events[:1]}).columns) == got.plan.names


def test_windows_given_in_python_replace_the_schemas():
    schema = people_and_events({}, time="at") | {"windows": ["1y", "all"]}
    got = build(schema, {"events": frame("id at@", (1, "2024-01-01"))}, requests("2024-01-02"), windows=["2w"])
    assert got.plan.windows == ["2w"]


def test_a_wide_table_does_not_crowd_out_a_narrow_one():
    data = {"wide": pd.DataFrame({"id": [1], **{f"x{i}": i for i in range(100)}}), "narrow": ONE.assign(x=1)}
    schema = schema_of({"people": {}, "wide": {}, "narrow": {}}, "people.id = wide.id", "people.id = narrow.id")
    got = build(schema, data, ONE, max_features=40)
    shares = got.described["table"].value_counts()
    assert (len(got.plan), got("count", table="wide"), got("mean", table="narrow")) == (40, [1], [1])
    assert shares["wide"] > shares["narrow"] >= 4


def test_the_budget_caps_many_codes_in_many_windows():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"id": range(2000), "cutoff": pd.Timestamp("2024-01-01")})
    ages = pd.to_timedelta(random.integers(1, 900, 1_000_000), "D")
    events = pd.DataFrame({"id": random.integers(0, 2000, len(ages)), "at": X["cutoff"][0] - ages})
    events["code"] = random.integers(0, 5000, len(ages))
    schema = people_and_events({"code": "code"}, time="at")
    got = build(schema, {"events": events}, X, windows=["7d", "30d", "1y", "all"])
    assert got.table.shape == (2000, 500)
    assert sum(got("count")) == 1_000_000


@pytest.mark.parametrize(("max_features", "statistics", "expected"), [(7, ["mean"], 7), ("auto", ["mean"], 510)])
def test_only_a_number_cuts_statistics_that_were_asked_for(max_features, statistics, expected):
    events = pd.DataFrame({"id": [1], **{f"x{i}": i for i in range(510)}})
    got = build(people_and_events(None), {"events": events}, ONE, max_features=max_features, statistics=statistics)
    assert len(got.plan) == expected


@pytest.mark.parametrize(("max_features", "expected"), [("auto", 500), (None, 600)])
def test_the_rarest_values_are_the_first_to_lose_their_columns(max_features, expected):
    events = frame("id x", *((1, f"v{i}") for i in range(600)), (2, "v599"))
    options = {"statistics": ["value_count"], "max_features": max_features}
    counts = build(
        people_and_events({"x": "category"}), {"events": events}, frame("id", (1,), (2,)), **options
    ).counts()
    assert (len(counts), counts["v599"]) == (expected, [1, 1])
