"""A stored table as paths read it: filtered, typed, dated, and with one row per key where that was asked for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from acora.compiler.cells import Cells, Key, needs_lexicon
from acora.compiler.context import Context
from acora.compiler.lexicons import excluded_cells
from acora.compiler.steps import Step
from acora.schema import Column, Duration
from acora.schema.schema import Clock


class _Lender(NamedTuple):
    step: Step
    alias: str
    on: list[str]


def usable_rows(
    context: Context,
    table: str,
    keys: Iterable[Key],
    columns: Iterable[str] = (),
    bare: Sequence[Key] = (),
    among: tuple[Step, Sequence[str]] | None = None,
) -> Step:
    """The given keys and listed columns, and the table's times as `happened`, `known`, `seen` and `valid_*`.

    The `bare` keys are left as they are stored, missing values and all. `among` has the only values of those
    keys that are wanted.
    """
    spec, cells, aliases = context.layout.table(table), context.cells(table), context.aliases
    source = context.relation(table).source
    selected = {aliases.key(key): cells.stored(key.column).sql if key in bare else cells.key(key) for key in keys}
    for name in columns:
        selected |= values(context, cells, name)

    times, lenders = _times(context, table)
    conditions = [cells.expression(spec.where)] if spec.where else []
    # With one clock and a cutoff, comparing the two already drops the rows without a time.
    if spec.keep or "known" in times or not context.layout.has_cutoff:
        conditions += [f"{time} IS NOT NULL" for name, time in times.items() if name in ("happened", "known")]
    if table == context.layout.earlier_labels:
        conditions += [
            f"{label} IS NOT NULL" for name in spec.listed for label in values(context, cells, name).values()
        ]
    reads: list[Step] = []
    if among:
        reads.append(among[0])
        conditions.append(context.sql.tables.is_among([cells.stored(key.column).sql for key in bare], *among))
    for name in spec.listed:
        conditions += [f"({held}) IS NOT TRUE" for held in exclusions(context, table, cells, source, name, reads)]

    preference = preferences(cells, times) if spec.keep else {}
    if spec.keep:
        selected |= {aliases.key(key): cells.key(key) for key in map(cells.own_key, spec.key)}
        selected |= {name: sql for name, (sql, _) in preference.items()}
    rows = context.steps.add(
        (table, "rows"), context.sql.tables.clean, source, selected | times, lenders, conditions, reads=reads
    )
    if not spec.keep:
        return rows
    timed = context.layout.has_cutoff and spec.clocks
    macro = context.sql.tables.keep_one_at_a_time if timed else context.sql.tables.keep_one
    own = [aliases.key(cells.own_key(name)) for name in spec.key]
    order = [f"{name} {direction} NULLS LAST" for name, (_, direction) in preference.items()]
    return context.steps.add((table, "kept"), macro, rows, own, order, shared=True)


def values(context: Context, cells: Cells, name: str) -> dict[str, str]:
    """A listed column's cells, and the column that it is split by."""
    column, aliases = cells.table.listed[name], context.aliases
    selected = {
        aliases.value(name, i): cells.value(cell, column) for i, cell in enumerate(cells.cells_of(name, column))
    }
    return selected | ({aliases.by(name): cells.text(cells.stored(column.by))} if column.by else {})


def exclusions(
    context: Context, table: str, cells: Cells, source: Step | str, name: str, reads: list[Step]
) -> list[str]:
    """For each cell of a column, the condition that it holds an excluded value. Steps that they use join `reads`."""
    column: Column = cells.table.listed[name]
    if not column.exclude:
        return []
    if column.kind != "code" and not needs_lexicon(column):
        return [cells.is_one_of(cell, column.exclude) or "FALSE" for cell in cells.cells_of(name, column)]
    raw = [cells.value(cell, column) for cell in cells.cells_of(name, column)]
    raws = context.steps.add((table, name, "cells"), context.sql.paths.distinct_cells, source, raw)
    reads.append(excluded_cells(context, table, name, raws))
    return [f"{cell} IN (SELECT raw FROM {reads[-1]})" for cell in raw]


def preferences(cells: Cells, times: dict[str, str]) -> dict[str, tuple[str, str]]:
    """The order in which `keep` prefers rows. It ends on every column that fitting knew of, so that no tie matters."""
    keep = cells.table.keep
    assert keep is not None
    direction = "ASC" if keep.earliest else "DESC"
    order = [(cells.ordered(name), direction) for name in cells.table.kept_by]
    order += [(times[name], direction) for name in ("happened", "known") if name in times]
    order += [(cells.text(cells.stored(name)), "DESC") for name in cells.profile.tie_breakers]
    return {f"prefer_{index}": item for index, item in enumerate(order)}


def seen_after(context: Context, time: str, by_day: bool, delay: str | None = None) -> tuple[str, str]:
    """A clock's reading, and the last instant at which it is not yet past."""
    macros = context.sql.cells
    time = macros.midnight(time) if by_day else time
    time = macros.shifted(time, "+", Duration.parse(delay)) if delay else time
    return time, macros.end_of_day(time) if by_day else time


def _times(context: Context, table: str) -> tuple[dict[str, str], list[_Lender]]:
    layout, cells = context.layout, context.cells(table)
    delay = layout.resolved.target.horizon if table == layout.earlier_labels else None
    readings, seen, lenders = [], [], list[_Lender]()
    for clock in layout.resolved.clocks(table):
        owner = context.cells(clock.table)
        if clock.link:
            lenders.append(_lender(context, clock, f"parent_{len(lenders)}"))
        by_day = owner.is_day_clock(clock.column)
        if cells.table.precision and not cells.profile.numeric_clock:
            by_day = cells.table.precision == "day"
        time = f"{lenders[-1].alias}.lent" if clock.link else cells.time(clock.column)
        reading, last_instant = seen_after(context, time, by_day, delay)
        readings.append(reading)
        seen.append(last_instant)

    times = {"happened": readings.pop(0)} if cells.table.time else {}
    if readings:
        # Null if any of them is, which GREATEST alone does not promise.
        times["known"] = readings[0] if len(readings) == 1 else context.sql.cells.latest(readings)
    if seen:
        times["seen"] = seen[0] if len(seen) == 1 else f"GREATEST({', '.join(seen)})"
    return times | dict(zip(("valid_from", "valid_to"), map(cells.time, cells.table.valid), strict=False)), lenders


def _lender(context: Context, clock: Clock, alias: str) -> _Lender:
    assert clock.link is not None
    child, parent = context.cells(clock.link.start.table), context.cells(clock.table)
    own_keys, parent_keys = context.keys(clock.link)
    keys = {f"k_{index}": parent.key(key) for index, key in enumerate(parent_keys)}
    source = context.relation(clock.table).source
    step = context.steps.add(
        (clock.table, "clock"), context.sql.tables.lent_clock, source, keys, parent.time(clock.column)
    )
    return _Lender(step, alias, [f"{alias}.k_{index} = {child.key(key)}" for index, key in enumerate(own_keys)])
