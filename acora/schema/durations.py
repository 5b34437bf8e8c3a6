"""Lengths of time, as windows and horizons spell them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

ALL = "all"

_SECONDS = {"s": 1, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_MONTHS = {"mo": 1, "y": 12}
_AVERAGE_MONTH = 2_629_746
_LONGEST = 12_000 * _AVERAGE_MONTH
_SPELLING = re.compile(r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?) ?(s|min|h|d|w|mo|y)?")


@dataclass(frozen=True)
class Duration:
    """Calendar months, or seconds, or (with neither) a plain amount of a numeric clock's units."""

    months: int = 0
    seconds: int = 0
    amount: float = 0.0

    @classmethod
    def parse(cls, text: str) -> "Duration":
        match = _SPELLING.fullmatch(text)
        if not match or not 0 < float(match[1]) < math.inf:
            raise ValueError(
                f"{text!r} is not a length of time. Write a positive number with s, min, h, d, w, mo or y, "
                "such as 30d, or a plain number for a numeric clock."
            )
        amount, unit = float(match[1]), match[2]
        if unit is None:
            return cls(amount=amount)
        count = round(amount * (_MONTHS | _SECONDS)[unit], 6)
        if not count.is_integer():
            raise ValueError(f"{text!r} is not a whole number of months or seconds. Use a smaller unit.")
        duration = cls(months=int(count)) if unit in _MONTHS else cls(seconds=int(count))
        if duration.length > _LONGEST:
            raise ValueError(f"{text!r} is longer than 1,000 years. For the whole history, write 'all'.")
        return duration

    @property
    def numeric(self) -> bool:
        return self.amount > 0

    @property
    def length(self) -> float:
        """In seconds or clock units; only for ordering, since months vary."""
        return self.amount or self.seconds + self.months * _AVERAGE_MONTH


def widest_first(windows: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(windows), key=lambda w: (-math.inf if w == ALL else -Duration.parse(w).length, w)))
