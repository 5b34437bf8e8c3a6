"""Which rows of a table can be seen from a cutoff."""

from datetime import date
from typing import NamedTuple

from reference.cells import canonical, identifier, listed, present
from reference.clocks import midnight, moment
from reference.columns import Column


class Stamp(NamedTuple):
    at: object
    whole_day: bool

    def is_before(self, cutoff):
        if self.at is None:
            return False
        return cutoff is None or self.at < (midnight(cutoff) if self.whole_day else cutoff)


NEVER = Stamp(None, False)


class Table:
    """Its rows are the stored ones with `missing` values blanked, and their clocks under "@time" and "@known"."""

    def __init__(self, name, spec, stored, expressions):
        self.name, self.spec = name, spec
        self.key = listed(spec.get("key"))
        self.is_dated = "time" in spec
        if "where" in spec:
            stored = [row for row in stored if expressions[spec["where"]](row)]
        self.rows = [self.cleaned(row) for row in stored]
        self.columns = [
            Column(column, options, spec.get("missing", []), self.rows, expressions)
            for column, options in spec["columns"].items()
        ]
        for role in ("time", "known"):
            if role in spec and "." not in spec[role]:
                self.stamp(f"@{role}", spec[role])
        self.rows = [row for row in self.rows if not any(column.excludes(row) for column in self.columns)]

    def cleaned(self, row):
        return {name: present(value, self.spec.get("missing", [])) for name, value in row.items()}

    def stamp(self, role, column):
        times = [row[column] for row in self.rows if row[column] is not None]
        all_midnights = all(isinstance(time, date) and moment(time) == midnight(time) for time in times)
        whole_day = self.spec.get("precision", "day" if all_midnights else "exact") == "day"
        for row in self.rows:
            time = row[column]
            row[role] = NEVER if time is None else Stamp(midnight(time) if whole_day else moment(time), whole_day)

    def borrow_clock(self, parent, own_columns, parent_columns):
        for row in self.rows:
            row["@time"] = NEVER
            wanted = identifier(row, own_columns)
            for other in parent.rows:
                if wanted is not None and identifier(other, parent_columns) == wanted:
                    row["@time"] = other["@time"]
                    if "@known" in other:
                        row["@known"] = other["@known"]

    def visible(self, cutoff):
        rows = [
            row for row in self.rows if all(row[role].is_before(cutoff) for role in ("@time", "@known") if role in row)
        ]
        if "valid" in self.spec:
            start, end = self.spec["valid"]
            rows = [row for row in rows if row[start] is not None and moment(row[start]) <= cutoff]
            rows = [row for row in rows if row[end] is None or cutoff < moment(row[end])]
        if "keep" in self.spec:
            rivals = {}
            for row in rows:
                rivals.setdefault(identifier(row, self.key), []).append(row)
            rows = rivals.pop(None, []) + [self.kept(same_key) for same_key in rivals.values()]
        return rows

    def kept(self, rows):
        keep = self.spec["keep"]
        best = min if keep != "any" and "earliest" in keep else max
        for column in [] if keep == "any" else keep.values():
            rows = winners(rows, [row[column] for row in rows], best)
        for role in ("@time", "@known"):
            rows = winners(rows, [row.get(role, NEVER).at for row in rows], best)
        for column in sorted(name for name in rows[0] if not name.startswith("@")):
            rows = winners(rows, [canonical(row[column]) for row in rows], max)
        return rows[0]


def winners(rows, scores, best):
    """Nulls lose, unless there is nothing else."""
    top = best((score for score in scores if score is not None), default=None)
    return [row for row, score in zip(rows, scores, strict=True) if score == top]
