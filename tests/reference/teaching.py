"""Label-aware statistics: who teaches a row, and what it learns from them."""

import math
import statistics
from collections import Counter
from fractions import Fraction
from functools import cached_property

from reference.bags import greatest

DISTANCES = ["cosine", "euclidean", "manhattan", "mahalanobis", "log_likelihood"]
TERCILES = ["low", "middle", "high"]
PRIOR_WEIGHT = 10
MOST_PERIODS = 12


def period_ends(known_times):
    """For each time at which a label became known, when its period ended."""
    times = sorted(set(known_times))
    size, remainder = divmod(len(times), MOST_PERIODS)
    ends = {}
    for period in range(MOST_PERIODS):
        length = size + (period < remainder)
        members, times = times[:length], times[length:]
        for time in members:
            ends[time] = members[-1]
    return ends


def terciles(labels):
    def smallest_with(share):
        return min(y for y in labels if sum(other <= y for other in labels) >= share * len(labels))

    if not labels:
        return []
    low, middle = smallest_with(Fraction(1, 3)), smallest_with(Fraction(2, 3))
    return ["low" if y <= low else "middle" if y <= middle else "high" for y in labels]


def logit(p):
    return math.log(p / (1 - p))


def shares(counts):
    return {value: Fraction(count, counts.total()) for value, count in counts.items()}


class Lesson:
    """What one set of teaching rows says about one bag. `k` is a class, or None for all rows."""

    def __init__(self, groups, labels, bags, vocabulary, numeric=False):
        self.groups, self.labels = groups, labels
        self.classes = terciles(labels) if numeric else labels
        self.seen = [value for value in vocabulary if any(value in bag for bag in bags)]
        self.bags = [self.only_seen(bag) for bag in bags]
        self.pooled = {}

    def only_seen(self, bag):
        return Counter({value: count for value, count in bag.items() if value in self.seen})

    def falls_back(self, k):
        return len(set(self.groups)) < 2 or self.classes.count(k) in (0, len(self.classes))

    def counts(self, k, rest=False):
        if (k, rest) not in self.pooled:
            chosen = [bag for bag, c in zip(self.bags, self.classes, strict=True) if (c == k) != rest]
            use_all = k is None or self.falls_back(k) or not any(chosen)
            self.pooled[k, rest] = sum(self.bags if use_all else chosen, Counter())
        return self.pooled[k, rest]

    def reference(self, k, rest=False):
        found = shares(self.counts(k, rest))
        return {value: found.get(value, 0) for value in self.seen}

    @cached_property
    def variances(self):
        rows = [shares(bag) for bag in self.bags if bag]
        return {
            value: statistics.variance([q.get(value, Fraction(0)) for q in rows]) if len(rows) > 1 else 0
            for value in self.seen
        }

    def distance(self, statistic, bag, k, rest=False):
        c = self.only_seen(bag)
        if not c:
            return None
        if statistic == "log_likelihood":
            n = self.counts(k, rest)
            return sum(c[v] * math.log((n[v] + 1) / (n.total() + len(self.seen))) for v in c)
        r = self.reference(k, rest)
        if statistic == "cosine":
            return 1 - sum(c[v] * r[v] for v in c) / (math.hypot(*c.values()) * math.hypot(*r.values()))
        gaps = {v: Fraction(c[v], c.total()) - r[v] for v in self.seen}
        if statistic == "manhattan":
            return sum(abs(gap) for gap in gaps.values())
        if statistic == "euclidean":
            return math.hypot(*gaps.values())
        return math.sqrt(sum(gaps[v] ** 2 / (self.variances[v] + 1e-9) for v in gaps))

    def difference(self, statistic, bag, k):
        if not self.only_seen(bag):
            return None
        return self.distance(statistic, bag, k) - self.distance(statistic, bag, k, rest=True)

    def discriminative_count(self, form, bag, k):
        if not self.seen:
            return 0
        scores = self.reference(k)
        if form == "discriminative":
            rest = self.reference(k, rest=True)
            scores = {value: abs(scores[value] - rest[value]) for value in scores}
        return bag[greatest(scores)]

    def odds(self, value, k):
        """With `k` None, the shift in a numeric label's mean."""
        holders = [y for y, bag in zip(self.labels, self.bags, strict=True) if value in bag]
        if not holders or len(set(self.groups)) < 2:
            return 0
        if k is None:
            return (sum(holders) - len(holders) * statistics.fmean(self.labels)) / (len(holders) + PRIOR_WEIGHT)
        if self.falls_back(k):
            return 0
        p = self.labels.count(k) / len(self.labels)
        return logit((holders.count(k) + PRIOR_WEIGHT * p) / (len(holders) + PRIOR_WEIGHT)) - logit(p)

    def log_odds(self, form, bag, k):
        odds = [self.odds(value, k) for value in bag]
        if form == "sum":
            return sum(odds)
        return {"mean": statistics.fmean, "max": max}[form](odds) if odds else None

    def unseen(self, bag):
        return bag.total() - self.only_seen(bag).total()
