"""The class distributions of one bag, and the per-value weights that the SQL multiplies a bag by."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acora.planning.labels import Teaching
from acora.planning.layout import Subject
from acora.values import Floats, Integers, Value

Matrix = NDArray[np.float64]  # [slot, value]

# How many rows' worth of the prior each value's log-odds is shrunk by.
PRIOR_ROWS = 10.0
VARIANCE_FLOOR = 1e-9
# Multiples of its inverse add up exactly, as far as the 1e9 that the terms of a distance can reach.
_COARSE = 2.0**22


class Reference(Value):
    subject: Subject
    values: tuple[str, ...]  # Sorted, so that a tie goes to the first.
    counts: Integers  # [slot, class, value]: occurrences
    holders: Integers  # [slot, class, value]: rows whose bag holds the value
    label_sums: Floats | None  # [slot, value]: the holders' numeric labels
    variances: Floats | None  # [slot, value]: of the value's share of a bag

    @property
    def seen(self) -> NDArray[np.bool_]:
        return np.asarray(self.counts.any(axis=1))


class Weight(NamedTuple):
    """One number per slot and value: `kind` of the distribution of class `label`, of the `rest`, or of all rows."""

    kind: str
    label: int | None = None
    rest: bool = False

    def __str__(self) -> str:
        return f"{self.kind}_{'all' if self.label is None else ('not_' if self.rest else '') + str(self.label)}"


def weigh(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(reference.seen, _KINDS[weight.kind](reference, teaching, weight), 0.0)


def _total(matrix: Matrix) -> Matrix:
    return np.asarray(matrix.sum(axis=1, keepdims=True))


def _counts(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    pooled: Matrix = reference.counts.sum(axis=1, dtype=float)
    if weight.label is None:
        return pooled
    own = reference.counts[:, weight.label]
    rest = pooled - own
    # With nothing to contrast, every class is taken to look like the whole.
    contrast = teaching.trusted & own.any(axis=1) & rest.any(axis=1)
    return np.where(contrast[:, None], rest if weight.rest else own, pooled)


def _share(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    counts = _counts(reference, teaching, weight)
    return counts / _total(counts)


def _unit(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    counts = _counts(reference, teaching, weight)
    return counts / np.sqrt(_total(counts**2))


def _log_share(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    smoothed = _counts(reference, teaching, weight) + reference.seen
    return np.log(smoothed / _total(smoothed))


def _precision(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    assert reference.variances is not None
    return 1 / (reference.variances + VARIANCE_FLOOR)


def _square(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    return _total(_share(reference, teaching, weight) ** 2)


def _absent(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    """What a value adds to a squared Mahalanobis distance when the bag lacks it, in a coarse and a fine part."""
    terms = _share(reference, teaching, weight) ** 2 * _precision(reference, teaching, weight)
    coarse = np.round(terms * _COARSE) / _COARSE
    part = coarse if weight.kind.endswith("coarse") else terms - coarse
    return _total(part) if weight.kind.startswith("total") else part


def _log_odds(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    holders, trusted = reference.holders.sum(axis=1), teaching.trusted[:, None]
    if teaching.means is not None:
        assert reference.label_sums is not None
        return np.where(trusted, (reference.label_sums - holders * teaching.means[:, None]) / (holders + PRIOR_ROWS), 0)
    assert weight.label is not None
    rows, inside = teaching.rows.sum(axis=1, keepdims=True), teaching.rows[:, [weight.label]]
    positive = reference.holders[:, weight.label]
    # Multiplied out, so that a value held by every row gives exactly 0.
    above = (positive * rows + PRIOR_ROWS * inside) * (rows - inside)
    below = ((holders - positive) * rows + PRIOR_ROWS * (rows - inside)) * inside
    return np.where(trusted & (inside > 0) & (inside < rows), np.log(above / below), 0)


def _best(reference: Reference, scores: Matrix) -> Matrix:
    if not reference.values:
        return scores
    best = np.where(reference.seen, scores, -1).argmax(axis=1, keepdims=True)
    return np.asarray(np.arange(len(reference.values)) == best, dtype=float)


def _common(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    return _best(reference, _counts(reference, teaching, weight))


def _discriminative(reference: Reference, teaching: Teaching, weight: Weight) -> Matrix:
    own, rest = _counts(reference, teaching, weight), _counts(reference, teaching, weight._replace(rest=True))
    # Whole numbers, so that rounding cannot break a tie.
    return _best(reference, np.abs(own * _total(rest) - rest * _total(own)))


_KINDS: dict[str, Callable[[Reference, Teaching, Weight], Matrix]] = {
    "seen": lambda reference, *_: reference.seen.astype(float),
    "share": _share,
    "unit": _unit,
    "log_share": _log_share,
    "precision": _precision,
    "square": _square,
    **dict.fromkeys(("absent_coarse", "absent_fine", "total_coarse", "total_fine"), _absent),
    "log_odds": _log_odds,
    "common": _common,
    "discriminative": _discriminative,
}
