"""Choosing how to compute a path. The choice changes the time that it takes, never the result."""

from dataclasses import dataclass
from typing import Literal

from acora.planning.layout import Layout
from acora.planning.paths import Path

Strategy = Literal["auto", "join", "accumulate", "relay"]

# Costs in joined pairs: of accumulating a row and a request, of one leg of a relay, and of setting either up.
_ROW_COST, _REQUEST_COST, _LEG_COST, _FIXED_COST = 5, 12, 40, 200_000
# With so few cutoffs for any one identifier, joining one hop cannot lose, and there is no need to estimate.
FEW_CUTOFFS = _ROW_COST
# An optional path may produce this many rows, or this many times the rows of its tables.
_ALWAYS_AFFORDABLE, _AFFORDABLE_GROWTH = 2_000_000, 10


@dataclass(frozen=True)
class Size:
    """Counts for one path that ignore time, and so are upper bounds."""

    requests: float
    probes: float  # Requests that differ in what the path depends on.
    reached: float = 0  # Rows at the end of the path, once for each identifier that it starts from.
    pairs: float = 0  # Those rows, once for each probe.
    legs: float = 0  # The pairs before the last to-many hop.
    beyond: float = 0  # The rows from that hop on, once each.


@dataclass(frozen=True)
class Route:
    strategy: Strategy = "join"
    merge_alike: bool = False  # Whether to compute requests that are alike once.
    work: float = 0  # Roughly how many rows it holds at a time.
    reason: str = ""


def obstacles(layout: Layout, path: Path, sees_itself: bool = True) -> dict[Strategy, str]:
    """Why a path cannot be accumulated or relayed, if it cannot.

    `sees_itself` says whether any request's own stored row is visible at its cutoff.
    """
    if path.depth == 0:
        return dict.fromkeys(("accumulate", "relay"), "it has one row per request")
    found: dict[Strategy, str] = {}
    onward = path.tables[path.last_to_many :]
    if not path.last_to_many or layout.clock_table(path) not in (None, *onward):
        found["relay"] = "it has no identifier on the way that its dated rows hang from"
    accumulated: dict[Strategy, list[str]] = {"accumulate": path.tables, "relay": onward}
    for strategy, name in ((strategy, name) for strategy, tables in accumulated.items() for name in tables):
        table = layout.table(name)
        if table.valid or (table.keep and table.clocks and layout.has_cutoff):
            found.setdefault(strategy, f"the rows of {name} replace one another")
        elif name == layout.target and sees_itself:
            found.setdefault(strategy, "each row must be left out of its own bag")
    return found


def forced(wanted: Strategy, blocked: dict[Strategy, str]) -> Strategy:
    """The strategy that was asked for, or the nearest that the path allows."""
    if wanted not in blocked:
        return wanted
    return "join" if "accumulate" in blocked else "accumulate"


def choose_route(size: Size, wanted: Strategy, blocked: dict[Strategy, str]) -> Route:
    merge_alike = size.probes < 0.9 * size.requests
    pairs = size.pairs if merge_alike else size.pairs * size.requests / max(size.probes, 1)
    costs: dict[Strategy, float] = {
        "join": pairs,
        "accumulate": _ROW_COST * size.reached + _REQUEST_COST * size.probes + _FIXED_COST,
        "relay": _ROW_COST * size.beyond + _LEG_COST * size.legs + 2 * _FIXED_COST,
    }
    if wanted == "auto":
        strategy = min((name for name in costs if name not in blocked), key=costs.__getitem__)
        reason = f"up to {pairs:,.0f} pairs, from {size.reached:,.0f} rows and {size.probes:,.0f} distinct requests"
        reason += f"; {blocked['accumulate']}" if "accumulate" in blocked else ""
    else:
        strategy, reason = forced(wanted, blocked), blocked.get(wanted, "as asked")
    held = {"join": pairs, "accumulate": 2 * size.reached + size.probes, "relay": 2 * size.beyond + 8 * size.legs}
    return Route(strategy, merge_alike, held[strategy], reason)


def explosion(size: Size, blocked: dict[Strategy, str], rows: float) -> str | None:
    """Why an optional path is too costly, given the number of requests and of rows in its tables."""
    # A relay does not count: it still lists every distinct value that a request reaches.
    work = choose_route(size, "auto", blocked | {"relay": ""}).work
    if work > max(_ALWAYS_AFFORDABLE, _AFFORDABLE_GROWTH * rows):
        return f"it would explode to about {work:,.0f} rows"
    return None
