"""Every feature that a plan without a budget should have, and its value for each requested row."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from reference import bags, codes, quantities
from reference.cells import canonical, part
from reference.clocks import in_window, widest
from reference.paths import Database, Path, are_classes
from reference.teaching import DISTANCES, TERCILES, Lesson, period_ends

BY_DEFAULT = [
    *["count", "recency", "span", "value", "sum", "mean", "min", "max", "std", "last", "trend"],
    *["distinct", "entropy", "value_count", "cosine", "discriminative_count", "log_odds"],
]
ON_REQUEST = ["median", "first", "mode", "euclidean", "manhattan", "mahalanobis", "log_likelihood", "unseen"]
EVERY_STATISTIC = BY_DEFAULT + ON_REQUEST


class Feature(NamedTuple):
    """The columns of `describe()` that say what a feature is."""

    path: str
    column: str
    level: str
    statistic: str
    window: str
    value: str = ""
    label: str = ""


class Reference:
    """`paths` are spelt as in `describe()`. `expressions` has a Python twin for each `where` and `sql`."""

    def __init__(
        self,
        schema,
        stored,
        paths,
        training,
        labels=None,
        expressions=None,
        *,
        statistics=None,
        folds=2,
        min_support=2,
        max_vocabulary=20_000,
    ):
        self.database = Database(schema, stored, expressions)
        self.paths = [Path(self.database, name) for name in paths]
        self.windows = schema.get("windows", ["all"])
        self.has_cutoff = "cutoff" in schema["target"]
        self.statistics, self.named = statistics or BY_DEFAULT, statistics is not None
        self.folds, self.min_support, self.max_vocabulary = folds, min_support, max_vocabulary
        self.training = [self.database.home.cleaned(row) for row in training]
        self.groups = [self.group(row) for row in self.training]
        self.labels = labels
        self.labelled = [index for index, y in enumerate(labels or []) if y is not None]
        self.followed = {}

    def features(self, requests):
        """Feature → its values, in the order of `requests`."""
        requests = [self.database.home.cleaned(row) for row in requests]
        self.followed = {
            (path.name, id(row)): path.follow(row) for path in self.paths for row in requests + self.training
        }
        found, pools = {}, {}
        for path in self.paths:
            found |= self.of_rows(path, requests)
            for column in path.table.columns:
                found |= self.of_column(column.name, [(path, column)], requests)
                if "pool" in column.spec and not path.returns:
                    pools.setdefault(column.spec["pool"], []).append((path, column))
        for name, members in pools.items():
            found |= self.of_column(name, members, requests)
        return found

    def group(self, row):
        return tuple(canonical(row[column]) for column in self.database.group)

    def wanted(self, statistics):
        return [statistic for statistic in statistics if statistic in self.statistics]

    def windows_of(self, paths):
        windowed = self.has_cutoff and any(path.is_dated and not path.is_to_one for path in paths)
        return self.windows if windowed else ["all"]

    def reached(self, path, request, window):
        rows = self.followed[path.name, id(request)]
        if not path.is_dated or path.is_to_one:
            return rows
        return [row for row in rows if in_window(row.time, self.database.cutoff(request), window)]

    def of_rows(self, path, requests):
        if not path.steps or (path.ends_to_one and not path.table.is_dated):
            return {}
        statistics = [] if path.is_to_one else ["count", "span"] if path.is_dated else ["count"]
        if path.is_dated and self.has_cutoff:
            statistics.append("recency")
        return {
            Feature(path.name, "", "", statistic, str(window)): [
                quantities.of_rows(
                    statistic, [row.time for row in self.reached(path, request, window)], self.database.cutoff(request)
                )
                for request in requests
            ]
            for statistic in self.wanted(statistics)
            for window in self.windows_of([path])
        }

    def of_column(self, name, members, requests):
        """`members` are the (path, column) pairs that feed it: one, or several for a pool."""
        path = " + ".join(dict.fromkeys(path.name for path, _ in members))
        if members[0][1].is_number:
            described = [("", *feature) for feature in self.of_numbers(members, requests)]
        else:
            levels = self.levels(members)
            described = [(level, *feature) for level in levels for feature in self.of_bags(members, level, requests)]
        return {
            Feature(path, name, level, statistic, str(window), value, label): values
            for level, statistic, window, value, label, values in described
        }

    def of_numbers(self, members, requests):
        paths, first = [path for path, _ in members], members[0][1]
        windows = self.windows_of(paths)
        if len(members) == 1 and paths[0].is_to_one and first.holds_one_value:
            statistics = ["value"]
        else:
            statistics = quantities.UNTIMED + (quantities.TIMED if all(path.is_dated for path in paths) else [])
        if first.kind == "date" and not self.named:
            statistics = [statistic for statistic in statistics if statistic not in ("sum", "trend")]

        def readings(request, window):
            """By the value of `by`; all under "" without it."""
            found = {}
            for path, column in members:
                for row, time, known in self.reached(path, request, window):
                    by = canonical(row[column.spec["by"]]) if "by" in column.spec else ""
                    numbers = column.numbers(row, self.database.cutoff(request))
                    found.setdefault(by, []).extend(quantities.Reading(time, known, number) for number in numbers)
            found.pop(None, None)
            return found

        values = [""]
        if "by" in first.spec:
            values = self.vocabulary(self.groups, [readings(row, widest(windows)) for row in self.training])
        for window in windows:
            rows = [readings(request, window) for request in requests]
            for statistic in self.wanted(statistics):
                for by in values:
                    yield statistic, window, by, "", [quantities.of_numbers(statistic, row.get(by, [])) for row in rows]

    def levels(self, members):
        """A roll-up is left out if, for the codes in the training rows' bags, it only repeats the next finer level."""
        possible = {level for _, column in members for system in column.systems for level in codes.LEVELS[system]}
        finest_first = dict.fromkeys(level for system in ("icd10", "atc", "ndc") for level in codes.LEVELS[system])
        window = widest(self.windows_of([path for path, _ in members]))
        changing = {
            level
            for finer, level in pairwise(["", *(level for level in finest_first if level in possible)])
            for path, column in members
            for request in self.training
            for reached in self.reached(path, request, window)
            if set(column.items(reached.row, level)) - set(column.items(reached.row, finer))
        }
        return ["", *sorted(changing)]

    def vocabulary(self, groups, held):
        return bags.vocabulary(groups, held, self.min_support, self.max_vocabulary)

    def of_bags(self, members, level, requests):
        windows = self.windows_of([path for path, _ in members])
        name_system = len({system for _, column in members for system in column.systems}) > 1
        holds_one_value = len(members) == 1 and members[0][0].is_to_one and members[0][1].holds_one_value
        in_full = self.named or not holds_one_value

        def bag(request, window):
            return Counter(
                item
                for path, column in members
                for reached in self.reached(path, request, window)
                for item in column.items(reached.row, level, name_system)
            )

        trained = [bag(row, widest(windows)) for row in self.training]
        lessons = self.lessons(trained, requests) if self.labelled else None
        for window in windows:
            held = [bag(request, window) for request in requests]
            for statistic in self.wanted(["distinct", "entropy", "mode"] if in_full else []):
                yield statistic, window, "", "", [getattr(bags, statistic)(one) for one in held]
            if "value_count" in self.statistics:
                for value in self.vocabulary(self.groups, trained):
                    yield "value_count", window, value, "", [one[value] for one in held]
            if lessons:
                for statistic, form, label, compute in self.label_aware(in_full):
                    yield statistic, window, form, label, list(map(compute, lessons, held))

    @property
    def has_numeric_label(self):
        return not are_classes({self.labels[index] for index in self.labelled})

    def teachers(self, request):
        own = part(self.group(request), self.folds)
        others = [index for index in self.labelled if part(self.groups[index], self.folds) != own]
        if "horizon" not in self.database.target:
            return tuple(others)
        known = {index: self.database.label_known(self.training[index]) for index in self.labelled}
        ends = period_ends(known.values())
        return tuple(index for index in others if ends[known[index]] < self.database.cutoff(request))

    def lessons(self, trained, requests):
        def pick(indices, *lists):
            return [[items[index] for index in indices] for items in lists]

        vocabulary = self.vocabulary(*pick(self.labelled, self.groups, trained))
        teachers = [self.teachers(request) for request in requests]
        lessons = {
            indices: Lesson(*pick(indices, self.groups, self.labels, trained), vocabulary, self.has_numeric_label)
            for indices in set(teachers)
        }
        return [lessons[indices] for indices in teachers]

    def label_aware(self, in_full):
        """Each as its statistic, form, label, and a function of a lesson and a bag."""

        def call(method, form, k):
            return lambda lesson, bag: method(lesson, form, bag, k)

        classes = TERCILES if self.has_numeric_label else sorted({self.labels[index] for index in self.labelled})
        opposed = classes[-1:] if len(classes) == 2 else classes
        names = {k: canonical(k) for k in classes} | {None: "all"}
        for statistic in self.wanted(DISTANCES):
            for k in names:
                yield statistic, "", names[k], call(Lesson.distance, statistic, k)
            for k in opposed:
                label = "difference" if len(classes) == 2 else f"difference {names[k]}"
                yield statistic, "", label, call(Lesson.difference, statistic, k)
        if "discriminative_count" in self.statistics and in_full:
            for form, k in [*(("common", k) for k in names), *(("discriminative", k) for k in opposed)]:
                yield "discriminative_count", form, names[k], call(Lesson.discriminative_count, form, k)
        if "log_odds" in self.statistics:
            for form in ["sum", "mean", "max"] if in_full else ["sum"]:
                for k in [None] if self.has_numeric_label else opposed:
                    yield "log_odds", form, names[k], call(Lesson.log_odds, form, k)
        if "unseen" in self.statistics:
            yield "unseen", "", "all", Lesson.unseen
