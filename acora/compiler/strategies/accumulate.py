"""Accumulating rows over time. See sql/strategies/accumulate.sql."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from acora.compiler.follow import carried, clock_alias, hops_of
from acora.compiler.states import States
from acora.compiler.steps import Step
from acora.compiler.strategies.reader import Reader, Selection
from acora.compiler.tables import is_seen_as_it_happens
from acora.planning.paths import Path
from acora.schema import ALL, Duration


@dataclass(eq=False)
class Accumulate(Reader):
    # How many hops the requests have already come, when they are the stops of a relay.
    skipped: int = 0

    def _scan(self, path: Path) -> Step:
        context, need, alias = self.context, self.demand.needs[path.name], self.context.aliases.window
        # Routing has made sure that no request can see its own stored row.
        hops = hops_of(context, path, need.columns, leave_out_self=False, skipped=self.skipped, few=self._few_probes)
        columns = {name: f"r.{name}" for name in ("beyond", *self._slot)} | carried(
            context, path, hops, need.columns, need.times, "r.anchor"
        )
        times, marks = {}, {}
        if seen := [f"{hop.alias}.seen" for hop in hops if hop.table.clocks and context.layout.has_cutoff]:
            times["seen"] = seen[0] if len(seen) == 1 else f"GREATEST({', '.join(seen)})"
            marks["enter"] = ("cutoff", "seen")
        # Sorting is the cost here, and one sort will do when a row is seen just as it happens.
        table = context.layout.clock_table(path)
        happened = "seen" if table and len(seen) == 1 and is_seen_as_it_happens(context, table) else "happened"
        for window in (window for window in need.windows if window != ALL):
            times.setdefault(happened, f"{clock_alias(hops)}.happened")
            marks[alias("leave", window)] = (alias("start", window), happened)
        arguments = (self._series, hops, {"id": "r.id"} | times | columns, (), context.layout.has_cutoff)
        reached = context.steps.add((path.table, "reached"), context.sql.paths.follow, *arguments)
        sorted_in = (reached, list(columns), self.positions, marks, ALL not in need.windows)
        return context.steps.add((path.table, "runs"), context.sql.accumulate.runs, *sorted_in, is_scan=True)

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
        arguments = (rows, keys, states.partial(), merged, self.positions, self._heights, self.timed)
        return self.context.steps.add((*name, "states"), self.context.sql.accumulate.aggregate, *arguments)

    def by_request(self, name: tuple[str, ...], chosen: Step) -> Step:
        return self.context.steps.add((*name, "long"), self.context.sql.accumulate.by_request, chosen, self.positions)

    def holdings(self, name: tuple[str, ...], counts: Step, window: str, enough: int) -> tuple[Step, Step]:
        add, macros = self.context.steps.add, self.context.sql.accumulate
        return (
            add((*name, "held"), macros.holdings, counts, self._series, self.positions, self._sums_labels),
            add((*name, "witnesses"), macros.witnesses, counts, self.positions, window != ALL, enough),
        )

    def _derived(self) -> dict[str, str]:
        derived = super()._derived()
        monthly = [derived[self.context.aliases.window("start", w)] for w in self.windows if Duration.parse(w).months]
        return derived | ({"lane": self.context.sql.accumulate.lane(monthly)} if monthly else {})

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
        return self.context.steps.add(
            ("series",), macro, self.probes, self._series_columns, self.timed, self.skipped > 0, shared=True
        )

    @cached_property
    def positions(self) -> Step:
        layout, sql = self.context.layout, self.context.sql
        now = sql.cells.difference("p.cutoff", "s.anchor", layout.profile(layout.target).numeric_clock)
        arguments = (self.probes, self._series, self._series_columns, self.timed, now, self._sums_labels)
        return self.context.steps.add(("positions",), sql.accumulate.positions, *arguments, shared=True)

    @cached_property
    def _heights(self) -> Step:
        heights = range(max(self.demand.size, 1).bit_length())
        widths = pa.array([2**height for height in heights], pa.int32())
        return self.context.steps.constant(("heights",), height=pa.array(heights, pa.int32()), width=widths)
