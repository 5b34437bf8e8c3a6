"""Choosing windows from how old the visible rows are."""

from bisect import bisect_right
from collections.abc import Sequence

from acora.schema import ALL, Duration

TILES = 50
_CALENDAR = ("1min", "10min", "1h", "6h", "1d", "7d", "30d", "90d", "180d", "365d", "730d", "1825d", "3650d")
_NUMERIC = tuple(f"{float(f'{digit}e{power}'):.16g}" for power in range(-3, 16) for digit in (1, 2, 5))
# The shares of a path's rows that its windows aim to hold.
_SHARES = (0.04, 0.15, 0.5)


def choose_windows(ages: Sequence[float], numeric: bool) -> tuple[str, ...]:
    """Up to three round lengths, and `all`. `ages` are evenly spaced quantiles, in seconds or clock units."""
    holding: dict[float, str] = {}
    for window in _NUMERIC if numeric else _CALENDAR:
        share = bisect_right(ages, Duration.parse(window).length) / max(len(ages), 1)
        # A window that holds almost everything would only repeat `all`.
        if 0 < share <= 0.8:
            holding.setdefault(share, window)
    nearest = {min(holding, key=lambda share: max(share / aim, aim / share)) for aim in _SHARES if holding}
    return (ALL, *(holding[share] for share in sorted(nearest, reverse=True)))
