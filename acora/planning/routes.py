"""Choosing how to compute a path. The choice changes the time that it takes, never the result."""

from dataclasses import dataclass
from typing import Literal

from acora.planning.layout import Layout
from acora.planning.paths import Path

Strategy = Literal["auto", "join", "accumulate"]

# What accumulating costs for each row and each request, in joined pairs; measured by benchmarks/strategies.py.
_ROW_COST, _REQUEST_COST, _FIXED_COST = 5, 12, 200_000
# With so few cutoffs for any one identifier, joining cannot lose, and there is no need to estimate.
FEW_CUTOFFS = _ROW_COST
# An optional path may produce this many rows, or this many times the rows of its tables.
_ALWAYS_AFFORDABLE, _AFFORDABLE_GROWTH = 2_000_000, 10


@dataclass(frozen=True)
class Size:
    """Counts for one path that ignore time, and so are upper bounds."""

    requests: float
    probes: float  # Requests that differ in what the path depends on.
    reached: float  # Rows at the end of the path, once for each identifier that leads to them.
    pairs: float  # Those rows, once for each probe.


@dataclass(frozen=True)
class Route:
    accumulate: bool = False
    merge_alike: bool = False  # Whether to compute requests that are alike once.
    work: float = 0  # Roughly how many rows it handles.
    reason: str = ""
    fan_out: float = 0  # Pairs for each distinct request.


def obstacle(layout: Layout, path: Path) -> str | None:
    """Why a path cannot be accumulated, if it cannot."""
    if path.depth == 0:
        return "it has one row per request"
    for name in path.tables:
        table = layout.table(name)
        if table.valid or (table.keep and table.clocks and layout.has_cutoff):
            return f"the rows of {name} replace one another"
    return None


def choose_route(size: Size, strategy: Strategy, obstacle: str | None) -> Route:
    merge_alike = size.probes < 0.9 * size.requests
    pairs = size.pairs if merge_alike else size.pairs * size.requests / max(size.probes, 1)
    cost = _ROW_COST * size.reached + _REQUEST_COST * size.probes + _FIXED_COST
    if obstacle:
        accumulate, reason = False, obstacle
    elif strategy != "auto":
        accumulate, reason = strategy == "accumulate", "as asked"
    else:
        accumulate = pairs > cost
        reason = f"up to {pairs:,.0f} pairs from {size.reached:,.0f} rows and {size.probes:,.0f} distinct requests"
    work = 2 * size.reached + size.probes if accumulate else pairs
    return Route(accumulate, merge_alike, work, reason, size.pairs / max(size.probes, 1))


def explosion(route: Route, rows: float) -> str | None:
    """Why an optional path is too costly, given the number of requests and of rows in its tables."""
    if route.work > max(_ALWAYS_AFFORDABLE, _AFFORDABLE_GROWTH * rows):
        return f"it would explode to about {route.work:,.0f} rows"
    return None
