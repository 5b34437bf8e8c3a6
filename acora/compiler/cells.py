"""SQL for one stored row's values, whatever their stored type."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from acora.compiler.templates import Sql, number
from acora.planning.layout import NUMERIC, TEXTUAL, Profile, Type, Types, computed
from acora.schema import Column, MixedSystems, Table
from acora.schema.expressions import parse_expression

_TAKES_TEXT = (exp.Like, exp.ILike, exp.DPipe, exp.Length, exp.Substring, exp.Left, exp.Right, exp.Upper, exp.Lower)


class Cell(NamedTuple):
    sql: str
    type: Type
    missing: tuple[str, ...] = ()
    # Its type when the plan was fitted.
    fitted: Type | None = None


class Key(NamedTuple):
    """A column in the form that compares with the other end of its link."""

    column: str
    form: str  # integer, text, or numeral: text that faces numbers

    @classmethod
    def facing(cls, column: str, own: Type, other: Type) -> "Key":
        if own == other == "integer":
            return cls(column, "integer")
        return cls(column, "numeral" if own in TEXTUAL and other in NUMERIC else "text")


@dataclass(frozen=True)
class Cells:
    """Expressions over the row `t` of one table."""

    sql: Sql
    table: Table
    types: Types
    profile: Profile

    def stored(self, name: str, missing: tuple[str, ...] = ()) -> Cell:
        markers = (*self.table.missing, *missing)
        return Cell(f"t.{self.sql.name(name)}", self.types[name], markers, self.profile.types.get(name))

    def cells_of(self, name: str, column: Column) -> list[Cell]:
        if column.sql:
            sql = self.expression(column.sql, self.table.missing + column.missing)
            return [Cell(sql, self.types.get(computed(name), "other"), column.missing)]
        return [self.stored(stored, column.missing) for stored in column.stored_in(name)]

    def text(self, cell: Cell) -> str:
        text = self.sql.cells.text(cell.sql, cell.type)
        # What was fitted as numbers or booleans must give the same values when it arrives in a text file.
        if cell.type in TEXTUAL and cell.fitted in NUMERIC:
            text = self.sql.cells.without_zero_fraction(text)
        elif cell.type in TEXTUAL and cell.fitted == "boolean":
            text = f"LOWER({text})"
        return self._present(cell, text)

    def trimmed(self, cell: Cell) -> str:
        return self._present(cell, self.sql.cells.trimmed(cell.sql))

    def number(self, cell: Cell) -> str:
        return self._present(cell, self.sql.cells.number(cell.sql, cell.type))

    def moment(self, cell: Cell) -> str:
        return self._present(cell, self.sql.cells.moment(cell.sql, cell.type))

    def time(self, name: str) -> str:
        cell = self.stored(name)
        return self.number(cell) if self.profile.numeric_clock else self.moment(cell)

    def is_day_clock(self, name: str) -> bool:
        if self.profile.numeric_clock or self.table.precision:
            return not self.profile.numeric_clock and self.table.precision == "day"
        return name in self.profile.day_clocks or self.types[name] == "date"

    def key(self, key: Key) -> str:
        cell = self.stored(key.column)._replace(fitted=None)
        if key.form == "integer":
            return self._present(cell, cell.sql)
        return self.sql.cells.without_zero_fraction(self.text(cell)) if key.form == "numeral" else self.text(cell)

    def own_key(self, name: str) -> Key:
        return Key.facing(name, self.types[name], self.types[name])

    def ordered(self, name: str) -> str:
        """A column in the form that sorts by its meaning."""
        cell = self.stored(name)
        meaning = self.stands_for(name) or cell.type
        if meaning in ("date", "timestamp"):
            return self.moment(cell)
        return self.number(cell) if meaning == "float" else self._present(cell, cell.sql)

    def value(self, cell: Cell, column: Column) -> str:
        """A listed column's cell, before it is split into words or normalised."""
        if column.kind == "number" or (column.kind == "date" and self.profile.numeric_dates):
            return self.number(cell)
        if column.kind == "date":
            return self.moment(cell)
        text = self.text(cell)
        if isinstance(column.system, MixedSystems):
            system = f"TRIM({self.text(self.stored(column.system.column)._replace(fitted='integer'))})"
            return self.sql.cells.with_system(text, system, column.system.values)
        return self.sql.codes.tidy(text) if column.kind == "code" and not needs_lexicon(column) else text

    def is_one_of(self, cell: Cell, values: Iterable[str]) -> str | None:
        """A condition that the cell is one of these, as a number or as text; None if it cannot be."""
        numbers = {value: parsed for value in values if (parsed := _as_number(value)) is not None}
        if cell.type in NUMERIC:
            subject, literals = cell.sql, [v if v.lstrip("-").isdigit() else number(n) for v, n in numbers.items()]
        else:
            spellings = [*values, *(f"{value}.0" for value in numbers if value.lstrip("-").isdigit())]
            text = self.sql.cells.text(cell.sql, cell.type)
            subject, literals = f"TRIM({text})", [self.sql.string(value.strip()) for value in spellings]
        return self.sql.cells.one_of(subject, literals) if literals else None

    def expression(self, text: str, missing: tuple[str, ...] = ()) -> str:
        """The user's own SQL, reading this row."""

        def read(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            cell = self.stored(self.find(node.name))._replace(missing=missing)
            return exp.Var(this=self._present(cell, self._natural(cell, self._meaning(node))))

        tree = parse_expression(text)
        # The meanings are judged on the original tree, whose columns still have their neighbours.
        replacements = [read(column) for column in tree.find_all(exp.Column)]
        rewritten = exp.Paren(this=tree.copy())
        for column, replacement in zip(list(rewritten.find_all(exp.Column)), replacements, strict=True):
            column.replace(replacement)
        return rewritten.sql(dialect=self.sql.dialect, comments=False)

    def find(self, name: str) -> str:
        """The stored column that a name in the user's SQL means: SQL ignores case."""
        return name if name in self.types else next((n for n in self.types if n.lower() == name.lower()), name)

    def stands_for(self, name: str) -> Type | None:
        """For a column stored as text, what fitting found in it, if not text."""
        if self.types[name] not in (*TEXTUAL, "empty"):
            return None
        fitted = self.profile.reads_as.get(name) or self.profile.types.get(name)
        return "float" if fitted in NUMERIC else fitted if fitted in ("date", "timestamp", "boolean") else None

    def _meaning(self, column: exp.Column) -> Type | None:
        """What a column stored as text stands for in this place, if not text."""
        name, parent = self.find(column.name), column.parent
        meaning = self.stands_for(name)
        if parent is None or meaning is None:
            return meaning
        if isinstance(parent, _TAKES_TEXT):
            return None
        for neighbour in parent.iter_expressions():
            other = self.find(neighbour.name) if isinstance(neighbour, exp.Column) else None
            is_text = other is not None and self.types[other] in TEXTUAL and not self.stands_for(other)
            if meaning in ("float", "boolean") and (is_text or neighbour.is_string):
                return None
        return meaning

    def _natural(self, cell: Cell, meaning: Type | None) -> str:
        macros = self.sql.cells
        if meaning == "float":
            return macros.finite(self.sql.d.try_double(cell.sql))
        if meaning == "boolean":
            return f"CAST({cell.sql} AS BOOLEAN)"
        if meaning in ("date", "timestamp"):
            moment = self.sql.d.or_null(macros.moment(cell.sql, cell.type))
            return f"CAST({moment} AS DATE)" if meaning == "date" else moment
        if cell.type == "timestamp":
            return macros.moment(cell.sql, cell.type)
        return macros.finite(cell.sql) if cell.type == "float" else cell.sql

    def _present(self, cell: Cell, sql: str) -> str:
        condition = self.is_one_of(cell, cell.missing) if cell.missing else None
        return self.sql.cells.unless(condition, sql) if condition else sql


def needs_lexicon(column: Column) -> bool:
    """Whether its cells are taken apart or rewritten before they are counted."""
    return column.kind == "text" or bool(column.system or column.separator)


def _as_number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) and text.isascii() and "_" not in text else None
