"""Small databases, and a way to find a feature by what it means."""

import hashlib
import os
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import acora


@dataclass
class Built:
    plan: acora.Plan
    table: pd.DataFrame

    @cached_property
    def described(self):
        return self.plan.describe()

    def find(self, statistic, window="all", level="", **fields):
        """The matching rows of `describe()`."""
        found = self.described
        for field, wanted in {"statistic": statistic, "window": window, "level": level, **fields}.items():
            found = found[found[field] == wanted]
        return found

    def __call__(self, statistic, **fields):
        """The values of the one matching feature, with None for null."""
        names = list(self.find(statistic, **fields)["name"])
        assert len(names) == 1, f"{statistic} {fields} matches {names} among {self.plan.names}"
        return [None if pd.isna(value) else value for value in self.table[names[0]]]

    def counts(self, **fields):
        """Each counted value, and its column."""
        found = self.find("value_count", **fields)
        assert found["value"].is_unique
        return {value: list(self.table[name]) for value, name in zip(found["value"], found["name"], strict=True)}


def build(schema, data, X=None, y=None, **options):
    """Fit and transform `X`, by default the whole target table. Rare values are counted too."""
    featurizer = acora.Featurizer(schema, data, **{"min_support": 1, **options})
    table = featurizer.fit_transform(data[schema["target"]["table"]] if X is None else X, y)
    return Built(featurizer.plan_, table)


def frame(columns, *rows):
    """A table written row by row. A column whose name ends in `@` holds times."""
    table = pd.DataFrame(rows, columns=columns.replace("@", "").split())
    for name in (name[:-1] for name in columns.split() if name.endswith("@")):
        table[name] = pd.to_datetime(table[name], format="ISO8601")
    return table


def requests(*cutoffs):
    """Person 1 at each of these cutoffs."""
    return frame("id cutoff@", *((1, cutoff) for cutoff in cutoffs))


def people_and_events(columns, target=None, **events):
    """The schema of `people` and their `events`, linked by `id`. It has a cutoff if the events have a clock."""
    dated = bool({"time", "known", "valid"} & set(events))
    return {
        "target": {"table": "people", **({"cutoff": "cutoff"} if dated else {}), **(target or {})},
        "windows": ["all"],
        "tables": {"people": {"columns": {}}, "events": {"columns": columns, **events}},
        "links": ["people.id = events.id"],
    }


def clinic_schema(**target):
    return {
        "target": {"table": "stays", "label": "died", "cutoff": "admitted", "group": "patient", **target},
        "windows": ["30d", "all"],
        "tables": {
            "stays": {"key": "stay", "columns": {"age": "number", "ward": "category"}},
            "visits": {"time": "day", "columns": {"code": "code", "cost": "number", "note": "text"}},
        },
        "links": ["stays.patient = visits.patient"],
    }


def clinic():
    """40 stays of 20 patients, and their visits. Values and times are few, so that ties are common."""
    random, start = np.random.default_rng(0), pd.Timestamp("2024-01-01")
    stays = {
        "stay": range(40),
        "patient": np.arange(40) % 20,
        "admitted": start + pd.to_timedelta(random.integers(20, 100, 40), "D"),
        "age": random.integers(20, 90, 40),
        "ward": random.choice(["east", "west"], 40),
        "died": random.integers(0, 2, 40),
        "bill": random.lognormal(3, 1, 40),
    }
    visits = {
        "patient": random.integers(0, 19, 200),
        "day": start + pd.to_timedelta(random.integers(0, 30, 200) * 84, "h"),
        "code": random.choice(["042", "42", "250.0", "250.00", "V30", None], 200),
        "cost": random.choice([0.1, 2.5, 7, 1000.3, np.nan], 200),
        "note": random.choice(["cough, fever", "fièvre; rash", 'a "dry" cough', None], 200),
    }
    return {"stays": pd.DataFrame(stays), "visits": pd.DataFrame(visits)}


def half(group):
    """The documented hash, for a group's canonical text."""
    return int(hashlib.md5(str(group).encode()).hexdigest()[:15], 16) % 2


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def database(tables, path=":memory:"):
    connection = duckdb.connect(path)
    for name, table in tables.items():
        connection.register("incoming", table)
        connection.execute(f"CREATE TABLE {quoted(name)} AS SELECT * FROM incoming")
        connection.unregister("incoming")
    return connection


def run_sql(plan, tables, **options):
    with closing(database(tables)) as connection:
        return connection.sql(plan.sql(**options)).df()


def assert_same(actual, expected, check_dtype=True):
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-9, atol=1e-9, check_dtype=check_dtype)


def in_new_process(function, **environment):
    """What a test module's function prints in a fresh interpreter."""
    code = f"from {function.__module__} import {function.__name__} as run; run()"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parent,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
