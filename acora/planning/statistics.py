"""The statistics by name. Their formulas are in sql/statistics."""

from collections.abc import Iterable
from typing import NamedTuple

from acora.errors import OptionError, suggest
from acora.values import listed


class Statistic(NamedTuple):
    of: str  # rows, number, bag, or label for a bag compared with what the labels taught
    rank: float  # Lower ranks come first under a budget.
    words: str
    default: bool = True
    timed: bool = False  # Needs a clock on the path.
    empty: float | None = None  # Its value over nothing.
    mergeable: bool = True  # Whether partial results can be combined.


STATISTICS = {
    "value": Statistic("number", 0, "{column}"),
    "count": Statistic("rows", 0.5, "number of rows", empty=0),
    "recency": Statistic("rows", 1, "{unit} since the latest row", timed=True),
    "span": Statistic("rows", 3, "{unit} between the earliest and the latest row", timed=True),
    "sum": Statistic("number", 2, "sum of {column}", empty=0),
    "mean": Statistic("number", 1.5, "mean of {column}"),
    "min": Statistic("number", 3, "minimum of {column}"),
    "max": Statistic("number", 2, "maximum of {column}"),
    "std": Statistic("number", 3.5, "standard deviation of {column}"),
    "last": Statistic("number", 2.5, "last value of {column}", timed=True),
    "trend": Statistic("number", 4, "trend of {column} over {unit}", timed=True),
    "median": Statistic("number", 2, "median of {column}", default=False, mergeable=False),
    "first": Statistic("number", 3, "first value of {column}", default=False, timed=True),
    "distinct": Statistic("bag", 2, "number of distinct values of {column}", empty=0),
    "entropy": Statistic("bag", 5, "entropy of {column}"),
    "mode": Statistic("bag", 2, "most frequent value of {column}", default=False),
    "value_count": Statistic("bag", 2, "count of {value!r} in {column}", empty=0),
    "cosine": Statistic("label", 2.5, "cosine distance of {column} to {reference}"),
    "discriminative_count": Statistic("label", 6, "count in {column} of the value {choice}", empty=0),
    "log_odds": Statistic("label", 1, "{value} of the {odds} over the values of {column}"),
    "euclidean": Statistic("label", 2.5, "Euclidean distance of {column} to {reference}", default=False),
    "manhattan": Statistic("label", 2.5, "Manhattan distance of {column} to {reference}", False, mergeable=False),
    "mahalanobis": Statistic("label", 2.5, "Mahalanobis distance of {column} to {reference}", False, mergeable=False),
    "log_likelihood": Statistic("label", 2.5, "log-likelihood of {column} under {reference}", default=False),
    "unseen": Statistic("label", 4, "count of values in {column} that no reference holds", default=False, empty=0),
}
DEFAULT = tuple(name for name, statistic in STATISTICS.items() if statistic.default)
LABEL_AWARE = tuple(name for name, statistic in STATISTICS.items() if statistic.of == "label")
LABEL_FREE = tuple(name for name in DEFAULT if name not in LABEL_AWARE)


def checked(names: Iterable[str] | str) -> tuple[str, ...]:
    """The named statistics, in the order of the table above."""
    given = listed(names)
    for name in given:
        if name not in STATISTICS:
            raise OptionError(f"statistics: {name!r} is not a statistic. {suggest(str(name), STATISTICS, most=30)}")
    return tuple(name for name in STATISTICS if name in given)
