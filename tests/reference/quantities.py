"""Statistics of rows and of numbers, in exact fractions."""

import math
import statistics
from fractions import Fraction
from typing import NamedTuple

from reference.clocks import elapsed

UNTIMED = ["sum", "mean", "min", "max", "median", "std"]
TIMED = ["first", "last", "trend"]


class Reading(NamedTuple):
    """Its fields are in the order in which `first` and `last` break ties."""

    time: object
    known: object
    value: Fraction


def of_rows(statistic, times, cutoff):
    if statistic == "count":
        return len(times)
    if not times:
        return None
    return elapsed(max(times), cutoff) if statistic == "recency" else elapsed(min(times), max(times))


def of_numbers(statistic, readings):
    values = [reading.value for reading in readings]
    if statistic == "sum":
        return sum(values)
    if not values:
        return None
    if statistic == "value":
        (value,) = values
        return value
    if statistic == "std":
        return math.sqrt(statistics.variance(values)) if len(values) > 1 else None
    if statistic == "first":
        return min(readings).value
    if statistic == "last":
        return max(readings).value
    if statistic == "trend":
        return slope([elapsed(readings[0].time, reading.time) for reading in readings], values)
    return {"mean": statistics.mean, "median": statistics.median, "min": min, "max": max}[statistic](values)


def slope(xs, ys):
    if len(set(xs)) < 2:
        return None
    x_mean, y_mean = statistics.mean(xs), statistics.mean(ys)
    return sum((x - x_mean) * (y - y_mean) for x, y in zip(xs, ys, strict=True)) / sum((x - x_mean) ** 2 for x in xs)
