"""Collects the states that statistics ask for, so that each is computed once. See sql/statistics/states.sql."""

from typing import NamedTuple

from acora.compiler.templates import Sql


class _State(NamedTuple):
    kind: str
    x: str
    y: str = ""


class States:
    """The `s` of the statistics' macros: each method returns the name of the column that will hold that state."""

    def __init__(self, sql: Sql, now: str) -> None:
        self.now = now
        self._sql = sql
        self._names: dict[_State, str] = {}

    def count(self, x: str) -> str:
        return self._name(_State("count", x))

    def sum(self, x: str) -> str:
        return self._name(_State("sum", x))

    def min(self, x: str) -> str:
        return self._name(_State("min", x))

    def max(self, x: str) -> str:
        return self._name(_State("max", x))

    def median(self, x: str) -> str:
        return self._name(_State("median", x))

    def comoment(self, x: str, y: str) -> str:
        """`x` and `y` must be null on the same rows."""
        return self._name(_State("comoment", x, y))

    def partial(self) -> dict[str, str]:
        """Each state over plain rows."""
        return {name: self._sql.states.partial(*state) for state, name in self._names.items()}

    def merged(self) -> dict[str, str]:
        """Each state over partial states. Call it before `partial`: merging may need further states."""
        helpers = {
            state: (self.count(state.x), self.sum(state.x), self.sum(state.y))
            for state in list(self._names)
            if state.kind == "comoment"
        }
        merged = self._sql.states.merged
        return {name: merged(state.kind, name, *helpers.get(state, ("",) * 3)) for state, name in self._names.items()}

    def repeated(self, times: str) -> dict[str, str]:
        """Each state as if its rows had occurred that many times."""
        return {name: self._sql.states.repeated(state.kind, name, times) for state, name in self._names.items()}

    def _name(self, state: _State) -> str:
        return self._names.setdefault(state, f"{state.kind}_{len(self._names) + 1}")
