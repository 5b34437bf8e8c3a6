"""The guarantees that every interface keeps."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    assert_same,
    build,
    clinic,
    clinic_schema,
    database,
    frame,
    half,
    in_new_process,
    people_and_events,
    quoted,
    requests,
    run_sql,
)

import acora

LABEL_AWARE = ["cosine", "log_odds", "discriminative_count", "euclidean", "manhattan", "mahalanobis", "log_likelihood"]


@pytest.fixture(scope="module")
def fitted():
    data = clinic()
    return build(clinic_schema(), data, y=data["stays"]["died"])


class TestRows:
    def test_output_follows_the_order_repeats_and_index_of_the_requests(self, fitted, strategy):
        picks = [31, 2, 31, 17, 2]
        assert_same(fitted.plan.transform(clinic()["stays"].iloc[picks], strategy=strategy), fitted.table.iloc[picks])

    @pytest.mark.parametrize("row", [0, 19])
    def test_a_row_scored_alone_equals_the_same_row_in_a_batch(self, fitted, strategy, row):
        assert_same(fitted.plan.transform(clinic()["stays"].iloc[[row]], strategy=strategy), fitted.table.iloc[[row]])

    def test_where_on_the_target_never_drops_a_requested_row(self):
        schema = people_and_events({})
        schema["tables"]["people"]["where"] = "id > 1"
        assert build(schema, {"people": frame("id", (1,), (2,)), "events": frame("id", (1,))})("count") == [1, 0]


class TestTime:
    @pytest.mark.parametrize("change", ["delete", "alter"])
    def test_rows_at_or_after_the_cutoff_change_nothing_even_at_fit(self, strategy, change):
        data, cutoff = clinic(), pd.Timestamp("2024-02-12")
        visits, X = data["visits"], data["stays"].assign(admitted=cutoff)
        future = visits["day"] >= cutoff
        assert (visits["day"] == cutoff).any()
        altered = visits[future].assign(code="NEW", cost=1e12, note="hindsight")
        changed = visits[~future] if change == "delete" else pd.concat([visits[~future], altered, altered])
        # With no windows given, so that their choice is tested too.
        schema = clinic_schema() | {"windows": []}
        before, after = (
            build(schema, {"stays": X, "visits": table}, y=X["died"], strategy=strategy) for table in (visits, changed)
        )
        assert_same(after.table, before.table)

    def test_the_cutoff_applies_at_every_hop(self, strategy):
        schema = people_and_events({}, time="at", key="event")
        schema["tables"]["items"] = {"time": "at", "columns": {"x": "number"}}
        schema["links"].append("events.event = items.event")
        data = {
            "events": frame("id event at@", (1, "past", "2024-01-01"), (1, "future", "2024-03-01")),
            "items": frame(
                "event at@ x", ("past", "2024-01-02", 1), ("past", "2024-03-01", 2), ("future", "2024-01-02", 4)
            ),
        }
        assert build(schema, data, requests("2024-02-01", "2024-04-01"), strategy=strategy)("sum") == [1, 7]

    def test_a_dated_to_one_row_is_hidden_until_its_time(self, strategy):
        schema = people_and_events({"x": "number"}, time="at", key="id")
        data = {"events": frame("id at@ x", (1, "2024-02-01", 5))}
        assert build(schema, data, requests("2024-02-01", "2024-02-02"), strategy=strategy)("value") == [None, 5]

    def test_a_row_with_no_time_never_counts(self, strategy):
        day = "2024-01-01"
        events = frame("id at@ stored@ x", (1, day, day, 1), (1, None, day, 2), (1, day, None, 4))
        schema = people_and_events({"x": "number"}, time="at", known="stored")
        assert build(schema, {"events": events}, requests("2024-02-01"), strategy=strategy)("sum") == [1]

    def test_a_null_cutoff_is_an_error(self, fitted):
        X = clinic()["stays"]
        X.loc[2, "admitted"] = None
        for run in (lambda: fitted.plan.transform(X), lambda: build(clinic_schema(), clinic(), X)):
            with pytest.raises(acora.DataError, match=r"'admitted' is null.*row 3"):
                run()


class TestOwnLabel:
    def test_fit_transform_equals_fit_then_transform(self, fitted):
        data = clinic()
        featurizer = acora.Featurizer(clinic_schema(), data, min_support=1).fit(data["stays"], data["stays"]["died"])
        assert_same(featurizer.transform(data["stays"]), fitted.table)

    @pytest.mark.parametrize("label", ["died", "bill"])
    def test_changing_the_labels_of_one_half_moves_only_the_other(self, label):
        data = clinic()
        y, mine = data["stays"][label], data["stays"]["patient"].map(half) == 0
        before, after = (
            build(clinic_schema(label=label), data, y=labels, statistics=LABEL_AWARE, windows=["all"]).table
            for labels in (y, y.where(~mine, y.max() - y))
        )
        assert_same(after[mine], before[mine])
        assert not np.allclose(after[~mine], before[~mine], equal_nan=True)

    @pytest.mark.parametrize("label", ["died", "bill"])
    def test_with_a_horizon_labels_not_yet_known_do_not_move_a_row(self, strategy, label):
        data = clinic()
        stays, moment = data["stays"], data["stays"]["admitted"].sort_values().iloc[28]
        unknown, early = stays["admitted"] + pd.Timedelta("7D") >= moment, stays["admitted"] <= moment
        flipped = stays.assign(**{label: stays[label].where(~unknown, stays[label].max() - stays[label])})
        schema = clinic_schema(label=label, horizon="7d")
        before, after = (
            build(schema, data | {"stays": table}, y=table[label], strategy=strategy) for table in (stays, flipped)
        )
        assert before.table.loc[early, before.find("log_odds")["name"]].abs().max().max() > 0
        assert_same(after.table[early], before.table[early])
        assert not np.allclose(after.table[~early], before.table[~early], equal_nan=True)

    def test_rows_with_a_null_label_teach_nothing(self):
        data = clinic()
        X, labelled = data["stays"], data["stays"]["patient"] >= 6
        options = {"statistics": LABEL_AWARE, "windows": ["all"], "min_support": 2}
        with_nulls = build(clinic_schema(), data, X, X["died"].where(labelled), **options)
        without = build(clinic_schema(), data, X[labelled], X["died"][labelled], **options)
        assert_same(with_nulls.table, without.plan.transform(X))

    @pytest.mark.parametrize("lack", ["a class", "groups"])
    def test_a_half_that_cannot_teach_leaves_the_prior(self, lack):
        data = clinic()
        X = data["stays"]
        teachers = X["patient"].map(half) == 1
        y = X["died"].where(~teachers, 0 if lack == "a class" else None)
        if lack == "groups":
            y[X["patient"] == X["patient"][teachers].iloc[1]] = [0, 1]
        got = build(clinic_schema(), data, X, y)
        for name in (*got.find("cosine", label="difference")["name"], *got.find("log_odds")["name"]):
            assert got.table.loc[~teachers, name].abs().max() == pytest.approx(0, abs=1e-12), name
            assert got.table.loc[teachers, name].abs().max() > 0, name

    def test_a_value_held_by_one_group_is_not_stored_but_still_counts_as_distinct(self, tmp_path):
        events = frame("id code", (1, "SHARED"), (2, "SHARED"), (1, "PRIVATE"), (1, "PRIVATE"))
        X = frame("id", (1,), (1,), (2,))
        featurizer = acora.Featurizer(people_and_events({"code": "code"}), {"events": events})
        assert list(featurizer.fit_transform(X, [0, 1, 1])["events_code_distinct"]) == [2, 2, 1]
        featurizer.plan_.save(tmp_path / "plan.json")
        for text in ((tmp_path / "plan.json").read_text(), featurizer.plan_.sql()):
            assert "SHARED" in text
            assert "PRIVATE" not in text

    def test_no_path_reads_the_label_of_a_neighbour(self):
        schema = {
            "target": {"table": "papers", "label": "topic", "group": "id"},
            "tables": {"papers": {"key": "id"}, "cites": {}},
            "links": ["papers.id = cites.source", "cites.cited = papers.id"],
        }
        papers = frame("id topic pages", (1, "a", 5), (2, "b", 7))
        got = build(schema, {"papers": papers, "cites": frame("source cited", (1, 2), (2, 1))}, y=papers["topic"])
        assert set(got.described["column"]) == {"", "pages"}


class TestMissing:
    def test_over_nothing_counts_and_sums_are_zero_and_the_rest_null(self, fitted):
        # Patient 19 has no visits.
        of_visits = fitted.described[fitted.described["table"] == "visits"]
        zero = of_visits["statistic"].isin(["count", "sum", "distinct", "value_count", "discriminative_count"])
        zero |= of_visits["value"] == "sum"
        np.testing.assert_array_equal(fitted.table.loc[19, of_visits["name"]], np.where(zero, 0, np.nan))

    def test_infinity_in_the_input_is_missing(self, strategy):
        events = frame("id at@ x", *((1, f"2024-01-0{day}", x) for day, x in enumerate([1, 3, np.inf, -np.inf], 1)))
        schema = people_and_events({"x": "number"}, time="at")
        got = build(schema, {"events": events}, requests("2024-02-01"), strategy=strategy)
        assert [got(name) for name in ("count", "sum", "min", "max", "last")] == [[4], [4], [1], [3], [3]]

    @pytest.mark.parametrize(("huge", "dtype"), [(1.7e308, "float64"), (1e200, "float64"), (1e39, "float32")])
    def test_overflow_never_gives_an_infinite_output(self, strategy, huge, dtype):
        events = frame("id at@ x", (1, "2024-01-01", huge), (1, "2024-01-02", huge), (1, "2024-01-03", -huge / 2))
        schema = people_and_events({"x": "number"}, time="at")
        got = build(schema, {"events": events}, requests("2024-01-03", "2024-02-01"), strategy=strategy, dtype=dtype)
        assert got("count") == [2, 3]
        assert not np.isinf(got.table).any().any()

    def test_unseen_values_add_no_column(self, fitted):
        data = clinic()
        table = fitted.plan.transform(data["stays"], {"visits": data["visits"].assign(code="NEW")})
        assert list(table.columns) == fitted.plan.names
        assert (table[fitted.find("value_count", column="code")["name"]] == 0).all().all()
        assert table["visits_code_distinct"].max() == 1


def plan_texts(label, shuffled=False, **options):
    data = {name: table.sample(frac=1, random_state=1) if shuffled else table for name, table in clinic().items()}
    schema = clinic_schema(label=label, horizon="7d") | {"windows": []}
    featurizer = acora.Featurizer(schema, data, ["count", "last", "value_count", *LABEL_AWARE], **options)
    plan = featurizer.fit(data["stays"], data["stays"][label]).plan_
    with tempfile.TemporaryDirectory() as folder:
        plan.save(Path(folder, "plan.json"))
        return [Path(folder, "plan.json").read_text(), plan.sql(), plan.sql(strategy="accumulate")]


def print_plan_texts():
    print(json.dumps({label: plan_texts(label) for label in ("died", "bill")}))


def differences(ours, theirs):
    """Which texts differ; a diff of them would take pytest minutes."""
    return [name for name, a, b in zip(("plan", "join SQL", "accumulate SQL"), ours, theirs, strict=True) if a != b]


class TestSameOutput:
    @pytest.fixture(scope="class")
    @staticmethod
    def expected():
        return {label: plan_texts(label, threads=1) for label in ("died", "bill")}

    @pytest.mark.parametrize("label", ["died", "bill"])
    @pytest.mark.parametrize("change", [{"shuffled": True}, {"threads": 4}, {"strategy": "accumulate"}], ids=str)
    def test_plan_and_sql_do_not_depend_on_row_order_threads_or_strategy(self, expected, label, change):
        assert differences(plan_texts(label, **change), expected[label]) == []

    @pytest.mark.parametrize("seed", ["1", "2"])
    def test_plan_and_sql_do_not_depend_on_the_hash_seed(self, expected, seed):
        theirs = json.loads(in_new_process(print_plan_texts, PYTHONHASHSEED=seed))
        assert [differences(theirs[label], expected[label]) for label in expected] == [[], []]

    def test_a_plan_learnt_in_parallel_from_numeric_labels_is_the_same(self, tmp_path):
        # Large enough for several threads to share the sums, whose order would show in the last digits.
        random, plans = np.random.default_rng(0), []
        X = pd.DataFrame({"id": range(20_000), "y": random.lognormal(0, 3, 20_000)})
        events = pd.DataFrame({"id": random.integers(0, 20_000, 300_000), "x": random.integers(0, 50, 300_000)})
        for threads in (1, 4):
            X, events = (table.sample(frac=1, random_state=threads) for table in (X, events))
            events.to_parquet(tmp_path / "events.parquet", row_group_size=20_000)
            statistics = ["log_odds", "mahalanobis"]
            featurizer = acora.Featurizer(people_and_events({"x": "id"}), tmp_path, statistics, threads=threads)
            plans.append(featurizer.fit(X, X["y"]).plan_)
        assert plans[0] == plans[1]

    @pytest.mark.parametrize("order", [1, -1])
    def test_ties_follow_the_stated_rules(self, strategy, order):
        rows = [(1, "2024-01-01", x, word) for x, word in [(2, "a"), (10, "B"), (1, "é"), (3, "b")]][::order]
        schema = people_and_events({"x": "number", "word": "category"}, time="at")
        options = {"statistics": ["first", "last", "mode", "value_count"], "max_vocabulary": 2, "strategy": strategy}
        got = build(schema, {"events": frame("id at@ x word", *rows)}, requests("2024-02-01"), **options)
        assert (got("first"), got("last"), got("mode"), list(got.counts())) == ([1], [10], ["B"], ["B", "a"])


class TestNames:
    def test_long_foreign_and_clashing_names_stay_short_plain_and_unique(self):
        columns = ["x" * 80 + "a", "x" * 80 + "b", "Größe (cm)", "身長", "体重", "a b", "a_b", "1st"]
        events = pd.DataFrame({"id": [1], **dict.fromkeys(columns, 1)})
        got = build(people_and_events(dict.fromkeys(columns, "number")), {"events": events}, frame("id", (1,)))
        assert set(got.find("sum")["column"]) == set(columns)
        assert len(set(got.plan.names)) == len(got.plan)
        assert [name for name in got.plan.names if not re.fullmatch("[a-z0-9_]{1,63}", name)] == []

    def test_names_say_what_the_feature_is(self, fitted):
        assert {"visits_count_30d", "visits_cost_mean", "visits_note_count_cough_30d"} <= set(fitted.plan.names)

    def test_a_feature_does_not_take_the_name_of_the_key(self):
        schema = people_and_events({}) | {"links": ["people.events_count = events.id"]}
        schema["tables"]["people"]["key"] = "events_count"
        data = {"people": frame("events_count", (7,)), "events": frame("id", (7,))}
        plan = build(schema, data).plan
        assert "events_count" not in plan.names
        assert run_sql(plan, data)[["events_count", *plan.names]].to_numpy().tolist() == [[7, 1]]


AWKWARD = [
    "it's",
    'say "hi"',
    "two\nlines",
    "back\\slash\\",
    "{{ 7 * 7 }}",
    "{% raw %}",
    "{# x",
    "a; -- b",
    "*/ $1 ? %s",
]
ROLES = ["stays", "visits", "stay", "patient", "admitted", "age", "ward", "died", "day", "code", "cost", "note"]
RENAMINGS = {
    "quotes": [f'{role}\'s "{role}"' for role in ROLES],
    "newlines": [f"{role}\n-- {role}\\" for role in ROLES],
    "jinja": [f"{{{{ {role} }}}} {{% {role} %}} {{# $1 ? %s" for role in ROLES],
    "punctuation": [f"{role}.(a, b) = [c]; /* > é" for role in ROLES],
    "keywords": "select from where group order table null end case by join all".split(),  # noqa: SIM905
    "aliases": "t r id value slot n t label seen cutoff r fold".split(),  # noqa: SIM905
    "more aliases": "requests h1 n id seen happened k_id elapsed cutoff value slot f_1".split(),  # noqa: SIM905
    "step names": "visits_rows visits cutoff k_id id part period y happened v x count".split(),  # noqa: SIM905
    "reserved": "Requests Probes_Id acora_row ID Cutoff rowid Value acora_label Seen N Slot acora_row_0".split(),  # noqa: SIM905
}


def renamed_clinic(names):
    to, schema = dict(zip(ROLES, names, strict=True)), clinic_schema(horizon="7d")
    schema["target"] = {key: to.get(name, name) for key, name in schema["target"].items()}
    schema["tables"] = {
        to[name]: {
            key: {to[c]: kind for c, kind in v.items()} if key == "columns" else to[v] for key, v in table.items()
        }
        for name, table in schema["tables"].items()
    }
    schema["links"] = [" = ".join(f"{quoted(to[table])}.{quoted(to['patient'])}" for table in ("stays", "visits"))]
    data = {to[name]: table.rename(columns=to) for name, table in clinic().items()}
    return schema, data, data[to["stays"]], data[to["stays"]][to["died"]]


class TestUsersText:
    @pytest.fixture(scope="class")
    @staticmethod
    def plain():
        return build(*renamed_clinic(ROLES)).table.to_numpy()

    @pytest.mark.parametrize("renaming", RENAMINGS)
    def test_awkward_table_and_column_names_change_no_value(self, plain, strategy, renaming):
        schema, data, X, y = renamed_clinic(RENAMINGS[renaming])
        got = build(schema, data, X, y, strategy=strategy)
        for table in (got.table, run_sql(got.plan, data, strategy=strategy)[got.plan.names]):
            np.testing.assert_allclose(table.to_numpy(float, na_value=np.nan), plain, atol=1e-9)

    @pytest.mark.parametrize("values", [AWKWARD, ["NULL", "null", "nan", "a\r\nb", "a\n\n  b", "\t'", "😀", "a\0b"]])
    def test_awkward_values_are_counted_as_they_are(self, tmp_path, values):
        cells = [value for count, value in enumerate(values, 1) for _ in range(count)]
        X = pd.DataFrame({"id": range(8)})
        data = {"people": X, "events": X.merge(pd.DataFrame({"x": cells, "amount": 1}), how="cross")}
        schema = people_and_events({"x": "category", "amount": {"kind": "number", "by": "x"}})
        schema["tables"]["people"]["key"] = "id"
        got = build(schema, data, X, values[:2] * 4, statistics=["value_count", "sum", "cosine"])
        expected = {value: [count] * 8 for count, value in enumerate(values, 1)}
        assert got.counts() == expected
        assert {value: got("sum", value=value) for value in values} == expected
        got.plan.save(tmp_path / "plan.json")
        exported = run_sql(acora.Plan.load(tmp_path / "plan.json"), data)
        assert_same(exported[got.plan.names], got.table, check_dtype=False)

    @pytest.mark.parametrize("option", ["missing", "exclude", "where"])
    def test_awkward_values_in_the_schema_match_themselves(self, option):
        data = {"people": frame("id", (1,)), "events": pd.DataFrame({"id": 1, "x": [*AWKWARD, "kept"]})}
        if option == "where":
            literals = ", ".join("'" + value.replace("'", "''") + "'" for value in AWKWARD)
            schema = people_and_events({"x": "category"}, where=f"x NOT IN ({literals}) -- a comment")
        else:
            schema = people_and_events({"x": {"kind": "category", option: AWKWARD}})
        got = build(schema, data)
        assert got.counts() == {"kept": [1]}
        assert list(run_sql(got.plan, data)["events_x_distinct"]) == [1]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def state(connection):
    listings = ["duckdb_tables()", "duckdb_views() WHERE NOT internal", "duckdb_functions() WHERE NOT internal"]
    counts = [connection.sql(f"SELECT count(*) FROM {listing}").fetchall() for listing in listings]
    return counts, connection.sql("SELECT name, value FROM duckdb_settings() ORDER BY name").fetchall()


class TestNothingIsLost:
    @pytest.fixture
    def folder(self, tmp_path):
        data = clinic()
        data["stays"].to_csv(tmp_path / "stays.csv", index=False)
        (tmp_path / "visits").mkdir()
        data["visits"].to_parquet(tmp_path / "visits/part.parquet")
        database(data, tmp_path / "clinic.duckdb").close()
        (tmp_path / "schema.yaml").write_text(json.dumps(clinic_schema()))
        return tmp_path

    def fit(self, schema, data=None, **options):
        X = clinic()["stays"]
        return acora.Featurizer(schema, data, ["count", "sum", "cosine"], **options).fit(X, X["died"])

    def test_files_are_only_read(self, folder):
        before = contents(folder)
        for data in (None, folder / "clinic.duckdb"):
            self.fit(folder / "schema.yaml", data).transform(clinic()["stays"])
        assert contents(folder) == before

    def test_data_frames_and_the_schema_are_only_read(self):
        schema, data = clinic_schema(), clinic()
        build(schema, data, y=data["stays"]["died"])
        assert schema == clinic_schema()
        for name, table in clinic().items():
            pd.testing.assert_frame_equal(data[name], table)

    def test_a_connection_is_left_as_it_was_found(self):
        connection = database(clinic())
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        before = state(connection)
        self.fit(clinic_schema(), connection, threads=3, memory_limit="1GB").transform(clinic()["stays"])
        assert state(connection) == before

    @pytest.mark.parametrize(
        "column", [{"kind": "number"}, {"kind": "number", "sql": "CAST(note AS INTEGER)"}], ids=str
    )
    def test_a_connection_is_left_as_it_was_found_after_an_error(self, column):
        connection, schema = database(clinic()), clinic_schema()
        schema["tables"]["visits"]["columns"]["code"] = column
        before = state(connection)
        with pytest.raises(acora.AcoraError):
            self.fit(schema, connection, threads=3).transform(clinic()["stays"])
        assert state(connection) == before

    def test_a_users_open_transaction_survives(self):
        connection = database(clinic())
        connection.execute("BEGIN; DELETE FROM visits WHERE patient = 0")
        assert self.fit(clinic_schema(), connection).transform(clinic()["stays"])["visits_count"][0] == 0
        connection.execute("ROLLBACK")
        assert connection.sql("SELECT count(*) FROM visits").fetchall() == [(200,)]

    @pytest.mark.parametrize(
        ("data", "output"),
        [
            (None, "stays.csv"),
            (None, "visits/../stays.csv"),
            (None, "visits/part.parquet"),
            (None, "visits/plan.json"),
            (None, "schema.yaml"),
            ("clinic.duckdb", "clinic.duckdb"),
        ],
    )
    def test_saving_a_plan_never_changes_an_input(self, folder, data, output):
        plan = self.fit(folder / "schema.yaml", data and folder / data).plan_
        before = contents(folder)
        with pytest.raises(acora.OptionError, match="input"):
            plan.save(folder / output)
        assert contents(folder) == before

    def test_a_save_that_fails_midway_leaves_the_old_file(self, fitted, tmp_path):
        resource = pytest.importorskip("resource")
        (tmp_path / "plan.json").write_text("old")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            with pytest.raises(acora.AcoraError, match="Could not write"):
                fitted.plan.save(tmp_path / "plan.json")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert contents(tmp_path) == {tmp_path / "plan.json": b"old"}
