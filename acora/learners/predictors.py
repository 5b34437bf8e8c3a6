"""Fitted models as plain numbers. They predict with NumPy alone, so they load without running code."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from acora.values import Floats, Integers, Value

Matrix = NDArray[np.float64]

# No single value may outweigh all the others.
_FURTHEST = 5.0


class Scaling(Value):
    """Makes a table fit for a linear model: long tails shortened, columns standardised, gaps filled and flagged."""

    # A column with a long tail becomes asinh(x / unit); a unit of 0 leaves it as it is.
    units: Floats
    means: Floats
    scales: Floats
    flagged: Integers  # The columns whose being missing is a further input.

    @classmethod
    def fit(cls, table: Matrix) -> "Scaling":
        units, means, scales = np.zeros((3, table.shape[1]))
        patterns: dict[bytes, int] = {}
        for index, column in enumerate(table.T):
            missing = np.isnan(column)
            if missing.any():
                patterns.setdefault(np.packbits(missing).tobytes(), index)
            present = np.clip(column[~missing], -1e150, 1e150)
            if present.size and (spread := present.std()) > 0:
                if np.mean(np.abs((present - present.mean()) / spread) ** 3) > 3:
                    units[index] = np.median(np.abs(present[present != 0]))
                    present = np.arcsinh(present / units[index])
                means[index] = present.mean()
                # Standardising would make a value that few rows hold as loud as one that half of them do.
                rarity = np.sqrt(min(1.0, 5 * np.count_nonzero(present) / present.size))
                scales[index] = rarity / present.std()
        return cls(units=units, means=means, scales=scales, flagged=np.array(list(patterns.values())))

    def apply(self, table: Matrix) -> Matrix:
        result = np.empty((len(table), table.shape[1] + len(self.flagged)), order="F")
        for index, column in enumerate(table.T):
            shortened = np.arcsinh(column / self.units[index]) if self.units[index] else column
            result[:, index] = np.clip((shortened - self.means[index]) * self.scales[index], -_FURTHEST, _FURTHEST)
        result[:, table.shape[1] :] = np.isnan(table[:, self.flagged])
        result[np.isnan(result)] = 0
        return result


class Linear(Value):
    kind: Literal["logistic", "ridge"]
    scaling: Scaling
    coefficients: Floats  # [output, scaled column]
    intercepts: Floats

    def scores(self, table: Matrix) -> Matrix:
        """For each row, the probability of each class, or the one prediction."""
        sums: Matrix = self.scaling.apply(table) @ self.coefficients.T + self.intercepts
        if self.kind == "ridge":
            return sums
        logits = np.hstack([np.zeros_like(sums), sums]) if sums.shape[1] == 1 else sums
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class Tree(Value):
    """Arrays over the nodes. A leaf has -1 for its children."""

    left: Integers
    right: Integers
    column: Integers
    threshold: Floats
    missing_goes_left: Integers
    scores: Floats  # [node, output]

    def leaves(self, table: NDArray[Any]) -> NDArray[np.int64]:
        node, rows = np.zeros(len(table), np.int64), np.arange(len(table))
        # Children come after their parents, so no route is longer than this.
        for _ in self.left:
            rows = rows[self.left[node[rows]] >= 0]
            if not rows.size:
                break
            at = node[rows]
            value = table[rows, self.column[at]]
            goes_left = np.where(np.isnan(value), self.missing_goes_left[at] == 1, value <= self.threshold[at])
            node[rows] = np.where(goes_left, self.left[at], self.right[at])
        return node


class Forest(Value):
    kind: Literal["forest"]
    trees: tuple[Tree, ...]

    def scores(self, table: Matrix) -> Matrix:
        rounded = as_float32(table)
        total = np.zeros((len(table), self.trees[0].scores.shape[1]))
        for tree in self.trees:
            total += tree.scores[tree.leaves(rounded)]
        return total / len(self.trees)


def as_float32(table: Matrix) -> NDArray[np.float32]:
    """The precision at which trees are grown, with room left to add the values up."""
    return np.asarray(np.clip(table, -1e25, 1e25), np.float32)


Predictor = Annotated[Linear | Forest, Field(discriminator="kind")]
