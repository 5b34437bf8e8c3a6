"""Estimating the size of each path, to choose how it is computed."""

from collections.abc import Iterable

from acora.compiler.follow import hops_of, starting_keys
from acora.compiler.requests import request_rows
from acora.compiler.steps import Step
from acora.compiler.tables import usable_rows
from acora.planning.paths import Hop, Path
from acora.planning.routes import FEW_CUTOFFS, Route, Size, choose_route, obstacle
from acora.running.session import Session
from acora.schema.links import End, Link


class Router:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._totals: dict[Step, dict[str, float]] = {}
        self._sizes: dict[str, Size] = {}

    def routes(self, paths: Iterable[Path], measure: bool = False) -> dict[str, Route]:
        """`measure` asks for a path's size even where the choice is plain without it."""
        strategy, routes = self._session.engine.resources.strategy, {}
        for path in paths:
            plain = strategy != "accumulate" and not measure
            if path.depth == 0:
                routes[path.name] = Route(work=self._session.rows, reason="it has one row per request")
            elif plain and self._session.rows <= FEW_CUTOFFS:
                routes[path.name] = Route()
            elif plain and (totals := self._demand(path)[1])["busiest"] <= FEW_CUTOFFS:
                routes[path.name] = choose_route(Size(totals["requests"], totals["probes"], 0, 0), "join", None)
            else:
                routes[path.name] = choose_route(self.size(path), strategy, self.obstacle(path))
        return routes

    def size(self, path: Path) -> Size:
        if path.name not in self._sizes:
            demand, totals = self._demand(path)
            reach, on = self._reach(path)
            found = self._session.ask(self._session.sql.inspection.size, demand, reach, on)
            self._sizes[path.name] = Size(totals["requests"], totals["probes"], found["reached"], found["pairs"])
        return self._sizes[path.name]

    def obstacle(self, path: Path) -> str | None:
        layout = self._session.layout
        if reason := obstacle(layout, path):
            return reason
        return (
            "each row must be left out of its own bag" if layout.target in path.tables and self._sees_itself() else None
        )

    def _sees_itself(self) -> bool:
        """Whether any request's own stored row is visible at its cutoff."""
        context, layout = self._session.context, self._session.layout
        key = End(layout.target, layout.resolved.target_table.key)
        home = Path(name="", table=layout.target, hops=(Hop(link=Link(key, key)),))
        requests, hops = (
            request_rows(context, starting_keys(context, home)),
            hops_of(context, home, (), leave_out_self=False),
        )
        seen = self._session.step(context.sql.paths.follow, requests, hops, {"id": "r.id"}, [], layout.has_cutoff)
        return self._session.example(seen, "1", "TRUE") is not None

    def _demand(self, path: Path) -> tuple[Step, dict[str, float]]:
        session, context = self._session, self._session.context
        keys = starting_keys(context, path, with_own_key=False)
        arguments = (request_rows(context, keys), [context.aliases.key(key) for key in keys])
        demand = session.step(context.sql.inspection.demand, *arguments, context.layout.depends_on_cutoff(path))
        if demand not in self._totals:
            self._totals[demand] = session.ask(context.sql.inspection.total_demand, demand)
        return demand, self._totals[demand]

    def _reach(self, path: Path) -> tuple[Step | None, list[str]]:
        """Counts carried back from the end of the path, so that no join is ever larger than its tables."""
        context, alias = self._session.context, self._session.context.aliases.key
        reach, on, leaving = None, list[str](), ()
        for index, hop in reversed(list(enumerate(path.hops))):
            start, end = context.keys(hop.link, from_request=index == 0)
            rows = usable_rows(context, hop.link.end.table, (*end, *leaving))
            reach = self._session.step(context.sql.inspection.reach, rows, [alias(key) for key in end], reach, on)
            on, leaving = [f"o.{alias(b)} = t.{alias(a)}" for a, b in zip(start, end, strict=True)], start  # type: ignore[assignment]
        return reach, on
