"""The two ways to bring a path's rows to its requests. See sql/strategies."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from acora.compiler.cells import Key
from acora.compiler.context import Context
from acora.compiler.follow import carried, clock_alias, hops_of
from acora.compiler.states import States
from acora.compiler.steps import Step
from acora.planning.paths import Path
from acora.schema import ALL, Duration


class Need(NamedTuple):
    """All that is wanted of one path, so that one scan can serve it."""

    columns: tuple[str, ...]
    windows: tuple[str, ...]
    times: bool = False  # Whether a statistic reads when its rows happened.


class Selection(NamedTuple):
    """The rows of a path that are in one window."""

    rows: Step
    place: dict[str, str]  # The columns that say which requests a row is for.
    conditions: list[str]


@dataclass(frozen=True)
class Demand:
    """The requests, and what is asked of them as a whole."""

    requests: Step
    needs: Mapping[str, Need]
    # Columns of the requests that rows must be kept apart by: `slot` to transform, `cell` to fit.
    apart: tuple[str, ...] = ()
    # Further columns that fitting reads.
    extra: tuple[str, ...] = ()
    # Only the requests in this part of so many are computed.
    part: tuple[int, int] = (0, 1)
    # No fewer than the requests of any one series.
    size: int = 2**31 - 1


@dataclass(eq=False)
class Reader(ABC):
    """Reads the paths that start from the same keys."""

    context: Context
    demand: Demand
    keys: tuple[Key, ...]
    timed: bool  # Whether the cutoff matters.
    merge_alike: bool
    _scans: dict[str, Step] = field(default_factory=dict)

    def rows(self, path: Path) -> Step:
        """The one scan of a path."""
        if path.name not in self._scans:
            self._scans[path.name] = self._scan(path)
        return self._scans[path.name]

    @abstractmethod
    def _scan(self, path: Path) -> Step: ...

    @abstractmethod
    def select(self, path: Path, window: str) -> Selection: ...

    @abstractmethod
    def states(self) -> States: ...

    @abstractmethod
    def count(self, name: tuple[str, ...], items: Step, window: str) -> Step:
        """Each `value` among the items, with its count `n`."""

    @abstractmethod
    def aggregate(self, name: tuple[str, ...], rows: Step, states: States, keys: list[str]) -> Step:
        """The states for each request `id` and each value of the keys."""

    @abstractmethod
    def by_request(self, name: tuple[str, ...], chosen: Step) -> Step:
        """Counts of chosen values as `id`, `choice` and `n`."""

    @abstractmethod
    def holdings(self, name: tuple[str, ...], counts: Step, window: str, enough: int) -> tuple[Step, Step]:
        """For fitting: how much of each value each cell holds, and `enough` of the groups that hold it."""

    def spread(self, name: tuple[str, ...], results: Step, columns: list[str]) -> Step:
        if not self.merge_alike:
            return results
        return self.context.steps.add(
            (*name, "spread"), self.context.sql.requests.spread, results, self._all_probes, columns
        )

    @cached_property
    def probes(self) -> Step:
        if not self.merge_alike:
            return self._all_probes
        return self.context.steps.add(("distinct_probes",), self.context.sql.requests.distinct_probes, self._all_probes)

    @cached_property
    def windows(self) -> list[str]:
        wanted = [window for need in self.demand.needs.values() for window in need.windows if window != ALL]
        return list(dict.fromkeys(wanted)) if self.timed else []

    @property
    def _key_columns(self) -> list[str]:
        return [self.context.aliases.key(key) for key in self.keys]

    def _derived(self) -> dict[str, str]:
        shifted, alias = self.context.sql.cells.shifted, self.context.aliases.window
        return {alias("start", window): shifted("cutoff", "-", Duration.parse(window)) for window in self.windows}

    @cached_property
    def _all_probes(self) -> Step:
        sql, demand = self.context.sql, self.demand
        what = [*self._key_columns, *(["cutoff"] if self.timed else []), *demand.apart]
        index, parts = demand.part
        conditions = [f"{sql.d.any_hash(self._key_columns or ['id'])} % {parts} = {index}"] if parts > 1 else []
        arguments = (["id", *what, *demand.extra], self._derived(), conditions, what if self.merge_alike else [])
        name = ("probes", *(key.column for key in self.keys[:1]))
        return self.context.steps.add(name, sql.requests.probes, demand.requests, *arguments, shared=self.merge_alike)

    @property
    def _slot(self) -> list[str]:
        return [name for name in self.demand.apart if name == "slot"]


class Join(Reader):
    def _scan(self, path: Path) -> Step:
        context, need = self.context, self.demand.needs[path.name]
        hops = hops_of(context, path, need.columns)
        start, clock = context.aliases.window, clock_alias(hops)
        inside = {start("in", w): f"{clock}.happened >= r.{start('start', w)}" for w in need.windows if w != ALL}
        columns = {name: f"r.{name}" for name in self._place} | inside | carried(context, path, hops, need.columns, need.times)
        conditions = [] if ALL in need.windows else [f"({' OR '.join(inside.values())})"]
        arguments = (self.probes, hops, columns, conditions, context.layout.has_cutoff)
        return context.steps.add((path.table, "pairs"), context.sql.paths.follow, *arguments, shared=True)

    def select(self, path: Path, window: str) -> Selection:
        inside = [] if window == ALL else [f"p.{self.context.aliases.window('in', window)}"]
        return Selection(self.rows(path), {name: f"p.{name}" for name in self._place}, inside)

    def states(self) -> States:
        return States(self.context.sql, now="0")

    def count(self, name: tuple[str, ...], items: Step, window: str) -> Step:
        return self.context.steps.add((*name, "counts"), self.context.sql.join.count, items, self._place, shared=True)

    def aggregate(self, name: tuple[str, ...], rows: Step, states: States, keys: list[str]) -> Step:
        macro = self.context.sql.join.aggregate
        return self.context.steps.add((*name, "states"), macro, rows, ["id", *keys], states.partial())

    def by_request(self, name: tuple[str, ...], chosen: Step) -> Step:
        return self.context.steps.add((*name, "long"), self.context.sql.join.by_request, chosen)

    def holdings(self, name: tuple[str, ...], counts: Step, window: str, enough: int) -> tuple[Step, Step]:
        arguments = (counts, self.demand.requests, "exact_label" in self.demand.extra)
        held = self.context.steps.add((*name, "held"), self.context.sql.join.holdings, *arguments)
        return held, held

    @property
    def _place(self) -> list[str]:
        return ["id", *self._slot]


class Accumulate(Reader):
    def _scan(self, path: Path) -> Step:
        context, need, alias = self.context, self.demand.needs[path.name], self.context.aliases.window
        # Routing has made sure that no request can see its own stored row.
        hops = hops_of(context, path, need.columns, leave_out_self=False)
        columns = {name: f"r.{name}" for name in ("beyond", *self._slot)} | carried(context, path, hops, need.columns, need.times)
        times, marks = {}, {}
        if seen := [f"{hop.alias}.seen" for hop in hops if hop.table.clocks and context.layout.has_cutoff]:
            times["seen"] = seen[0] if len(seen) == 1 else f"GREATEST({', '.join(seen)})"
            marks["enter"] = ("cutoff", "seen")
        # Sorting is the cost here, and one sort will do when a row is seen just as it happens.
        happened = "seen" if len(seen) == 1 and self._is_seen_at_once(path) else "happened"
        for window in (window for window in need.windows if window != ALL):
            times.setdefault(happened, f"{clock_alias(hops)}.happened")
            marks[alias("leave", window)] = (alias("start", window), happened)
        arguments = (self._series, hops, {"id": "r.id"} | times | columns, (), context.layout.has_cutoff)
        reached = context.steps.add((path.table, "reached"), context.sql.paths.follow, *arguments)
        sorted_in = (reached, list(columns), self._positions, marks, ALL not in need.windows)
        return context.steps.add((path.table, "runs"), context.sql.accumulate.runs, *sorted_in, shared=True)

    def select(self, path: Path, window: str) -> Selection:
        leave = "p.beyond" if window == ALL else f"p.{self.context.aliases.window('leave', window)}"
        place = {name: f"p.{name}" for name in self._place} | {"leave": leave}
        return Selection(self.rows(path), place, [f"p.enter < {leave}"])

    def states(self) -> States:
        return States(self.context.sql, now="now" if self.timed else "0")

    def count(self, name: tuple[str, ...], items: Step, window: str) -> Step:
        macro = self.context.sql.accumulate.count
        return self.context.steps.add((*name, "counts"), macro, items, self._place, window != ALL, shared=True)

    def aggregate(self, name: tuple[str, ...], rows: Step, states: States, keys: list[str]) -> Step:
        merged = states.merged()
        arguments = (rows, keys, states.partial(), merged, self._positions, self._heights, self.timed)
        return self.context.steps.add((*name, "states"), self.context.sql.accumulate.aggregate, *arguments)

    def by_request(self, name: tuple[str, ...], chosen: Step) -> Step:
        return self.context.steps.add((*name, "long"), self.context.sql.accumulate.by_request, chosen, self._positions)

    def holdings(self, name: tuple[str, ...], counts: Step, window: str, enough: int) -> tuple[Step, Step]:
        add, macros = self.context.steps.add, self.context.sql.accumulate
        return (
            add((*name, "held"), macros.holdings, counts, self._series, self._positions, self._sums_labels),
            add((*name, "witnesses"), macros.witnesses, counts, self._positions, window != ALL, enough),
        )

    def _derived(self) -> dict[str, str]:
        derived = super()._derived()
        monthly = [derived[self.context.aliases.window("start", w)] for w in self.windows if Duration.parse(w).months]
        return derived | ({"lane": self.context.sql.accumulate.lane(monthly)} if monthly else {})

    def _is_seen_at_once(self, path: Path) -> bool:
        table = self.context.layout.clock_table(path)
        clocks = self.context.layout.resolved.clocks(table) if table else []
        if table is None or len(clocks) != 1 or self.context.layout.table(table).precision == "day":
            return False
        return not self.context.cells(clocks[0].table).is_day_clock(clocks[0].column)

    @property
    def _place(self) -> list[str]:
        return ["id", *self._slot, "enter", "leave"]

    @property
    def _sums_labels(self) -> bool:
        return "exact_label" in self.demand.extra

    @property
    def _series_columns(self) -> list[str]:
        return [*self._key_columns, *self.demand.apart, *(name for name in self._derived() if name == "lane")]

    @cached_property
    def _series(self) -> Step:
        macro = self.context.sql.accumulate.series
        return self.context.steps.add(("series",), macro, self.probes, self._series_columns, self.timed, shared=True)

    @cached_property
    def _positions(self) -> Step:
        layout, sql = self.context.layout, self.context.sql
        now = sql.cells.difference("p.cutoff", "s.cutoff", layout.profile(layout.target).numeric_clock)
        arguments = (self.probes, self._series, self._series_columns, self.timed, now, self._sums_labels)
        return self.context.steps.add(("positions",), sql.accumulate.positions, *arguments, shared=True)

    @cached_property
    def _heights(self) -> Step:
        heights = range(max(self.demand.size, 1).bit_length())
        widths = pa.array([2**height for height in heights], pa.int32())
        return self.context.steps.constant(("heights",), height=pa.array(heights, pa.int32()), width=widths)
