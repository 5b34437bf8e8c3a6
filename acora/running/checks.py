"""Stopping, with a message that names the cause, before data that would give a wrong result."""

from collections.abc import Iterable, Iterator

from acora.compiler.cells import Cell, Cells
from acora.compiler.context import GIVEN_LABEL, ROW_NUMBER
from acora.compiler.steps import Step
from acora.compiler.tables import usable_rows
from acora.errors import DataError, QueryError, SchemaError, suggest
from acora.planning.blueprint import Blueprint
from acora.planning.inputs import Inputs, fragile_columns
from acora.planning.layout import NUMERIC, TEXTUAL
from acora.planning.paths import Path
from acora.running.session import Session
from acora.schema import Column, Link
from acora.schema.expressions import columns_in


def check_data(session: Session, inputs: Inputs, paths: Iterable[Path]) -> None:
    """Check all that these paths read. The columns must be known to exist."""
    paths, layout = list(paths), session.layout
    tables = dict.fromkeys(table for path in paths for table in path.tables)
    _check_values(session, None, inputs)
    _check_cutoffs(session)
    tables |= dict.fromkeys(clock.table for table in tables for clock in layout.resolved.clocks(table))
    for table in tables:
        _check_values(session, table, inputs)
    for table in dict.fromkeys(map(layout.stored_name, tables)):
        check_key(session, table)
    for link, first in _links(paths):
        _check_link_types(session, link, first)
        if layout.table(link.end.table).valid:
            _check_spans(session, link, first)


def check_columns(session: Session, inputs: Inputs) -> None:
    problems = []
    for table, columns in [(None, inputs.requested), *inputs.stored.items()]:
        if columns:
            cells, _ = session.view(table)
            present = [
                name for name in cells.types if name not in (ROW_NUMBER, GIVEN_LABEL) and not name.startswith("sql:")
            ]
            any_case = {name for text in cells.table.expressions for name in columns_in(text)}
            problems += [
                f"{_called(table)} has no column {name!r} ({reason}). {suggest(name, present)}"
                for name, reason in columns.items()
                if (cells.find(name) if name in any_case else name) not in cells.types
            ]
            lacking = session.context.relation(table).lacking if table else {}
            for name in (name for name in map(cells.find, columns) if name in lacking):
                raise DataError(f"{lacking[name]} has no column {name!r}, though other files of {table} do. Add it.")
    if problems:
        raise SchemaError("\n".join(problems[:10]))


def check_key(session: Session, table: str) -> None:
    cells, source = session.view(table)
    spec = cells.table
    if not spec.key or spec.keep or spec.valid:
        return
    keys = {f"k_{index}": cells.key(cells.own_key(name)) for index, name in enumerate(spec.key)}
    rows = session.step(session.sql.requests.stored, source, keys, [cells.expression(spec.where)] if spec.where else [])
    found = session.ask(session.sql.inspection.repeated_keys, rows, list(keys))
    if found["n"]:
        raise DataError(
            f"tables.{table}.key: {', '.join(spec.key)} must be unique, but {found['n']:,} value(s) are repeated, such "
            f"as {found['example']!r}. Choose a row with `keep: {{latest: COLUMN}}` or `keep: any`, or correct the key."
        )


def check_spellings(session: Session, blueprint: Blueprint) -> None:
    """Refuse a column that now holds numbers, if the plan knows it by values such as 007, which none can match."""

    def is_retyped(table: str | None, column: str) -> bool:
        return session.view(table)[0].types[column] in (*NUMERIC, "boolean")

    for (table, column), example in fragile_columns(blueprint, is_retyped).items():
        raise DataError(
            f"{table or session.layout.target}.{column} was text when the plan was fitted, with values such as "
            f"{example!r}, but has now been read as numbers or booleans. Read it as text (in pandas, dtype=str)."
        )


def orphans(session: Session, paths: Iterable[Path]) -> Iterator[str]:
    """Notes on lookups that find nothing, and on links that match no row at all."""
    context = session.context
    for link, first in _links(path for path in paths if not path.optional):
        if link.end.table == session.layout.earlier_labels:
            continue
        to_one = session.layout.table(link.end.table).is_to_one(link.end.columns)
        ends = []
        for table, keys in zip(
            (None if first else link.start.table, link.end.table), context.keys(link, first), strict=True
        ):
            cells, source = session.view(table)
            columns = {f"k_{index}": cells.key(key) for index, key in enumerate(keys)}
            ends += [session.step(session.sql.requests.stored, source, columns, []), list(columns)]
        if to_one and (found := session.ask(session.sql.inspection.orphans, *ends))["n"]:
            yield (
                f"{link}: {found['n']:,} of {found['total']:,} rows of {link.start.table} are orphans, with no row in "
                f"{link.end.table}, such as {found['example']!r}. They still count, without that table's columns."
            )
        elif not to_one and not session.ask(session.sql.inspection.any_match, *ends):
            yield f"{link}: no row of {link.end.table} matches, so all its features are empty. Check the link."


def unreadable(session: Session, cells: Cells, cell: Cell, as_number: bool) -> tuple[str, str]:
    """A text cell's value, and the condition that it is not a number, or not a time."""
    text, macros = cells.trimmed(cell), session.sql.inspection
    return text, macros.is_not_a_number(text) if as_number else macros.is_not_a_time(text, cells.moment(cell))


def _called(table: str | None) -> str:
    return "The table of requested rows" if table is None else f"The table {table}"


def _links(paths: Iterable[Path]) -> list[tuple[Link, bool]]:
    """Each link, and whether it starts from the requested rows."""
    return list(dict.fromkeys((hop.link, index == 0) for path in paths for index, hop in enumerate(path.hops)))


def _typed_cells(session: Session, table: str | None, inputs: Inputs) -> Iterator[tuple[str, Cell, bool]]:
    """Each cell that is read as a number (True) or as a time (False)."""
    layout, (cells, _) = session.layout, session.view(table)
    read = inputs.requested if table is None else inputs.stored.get(layout.stored_name(table), {})
    if table is None:
        times = [layout.resolved.target.cutoff]
    else:
        times = [
            c.column for other in layout.resolved.tables for c in layout.resolved.clocks(other) if c.table == table
        ]
    for name in dict.fromkeys([*times, *cells.table.valid]):
        if name in read:
            yield name, cells.stored(name), cells.profile.numeric_clock
    expressions = [cells.table.where] if table else []
    for name, column in _read_columns(session, table, inputs).items():
        expressions.append(column.sql)
        if not column.is_bag:
            for stored, cell in zip(column.stored_in(name) or [name], cells.cells_of(name, column), strict=True):
                yield stored, cell, column.kind == "number" or cells.profile.numeric_dates
    markers = tuple(marker for column in cells.table.listed.values() if column.sql for marker in column.missing)
    for name in dict.fromkeys(cells.find(name) for text in expressions for name in columns_in(text)):
        if cells.stands_for(name) not in (None, "boolean"):
            yield name, cells.stored(name, markers), cells.stands_for(name) in NUMERIC


def _check_values(session: Session, table: str | None, inputs: Inputs) -> None:
    cells, source = session.view(table)
    _check_expressions(session, table, inputs)
    for name, cell, as_number in _typed_cells(session, table, inputs):
        where = f"{session.layout.stored_name(table or session.layout.target)}.{name}"
        if cell.type in TEXTUAL:
            if (example := session.example(source, *unreadable(session, cells, cell, as_number))) is not None:
                expected = "a number" if as_number else "a date or time with the year first, such as 2024-03-01 14:30"
                raise DataError(
                    f"{where} holds {example!r}, which is not {expected}. "
                    "Correct it or, if it means that there is no value, list it under `missing`."
                )
        elif cell.type not in ("empty", *((*NUMERIC, "boolean") if as_number else ("date", "timestamp"))):
            stored = "a type that acora does not read" if cell.type == "other" else f"the type {cell.type}"
            is_listed = name in {s for n, column in cells.table.listed.items() for s in (n, *column.stored_in(n))}
            advice = "change its kind" if is_listed else "make the cutoff and the clocks all times, or all numbers"
            used = "a number" if as_number else "a date or time"
            raise SchemaError(f"{where} has {stored}, but is used as {used}. Convert it, or {advice}.")


def _check_expressions(session: Session, table: str | None, inputs: Inputs) -> None:
    """Run the user's SQL over every row, so that a value which it fails on is blamed on it."""
    cells, source = session.view(table)
    name, columns = table or session.layout.target, _read_columns(session, table, inputs)
    expressions = {f"columns.{n}.sql": cells.cells_of(n, column)[0].sql for n, column in columns.items() if column.sql}
    if table and cells.table.where:
        expressions["where"] = cells.expression(cells.table.where)
    for where, expression in expressions.items():
        try:
            session.ask(session.sql.inspection.count_and_example, source, expression, [])
        except QueryError as error:
            raise DataError(f"tables.{name}.{where}: {error}") from error


def _read_columns(session: Session, table: str | None, inputs: Inputs) -> dict[str, Column]:
    """The listed columns that are read from a stored table, or from the requested rows."""
    layout, name = session.layout, table or session.layout.target
    read = inputs.requested if table is None else inputs.stored.get(layout.stored_name(table), {})
    columns = {column: layout.table(name).listed[column] for column in inputs.listed.get(name, ())}
    return {name: column for name, column in columns.items() if set(column.reads(name)) <= set(read)}


def _check_cutoffs(session: Session) -> None:
    if cutoff := session.layout.resolved.target.cutoff:
        cells, source = session.view(None)
        found = session.ask(
            session.sql.inspection.count_and_example, source, ROW_NUMBER, [f"{cells.time(cutoff)} IS NULL"]
        )
        if found["n"]:
            raise DataError(
                f"The cutoff {cutoff!r} is null in {found['n']:,} row(s), first in row {found['example'] + 1}. "
                "Give every row a cutoff, or leave those rows out."
            )


def _check_link_types(session: Session, link: Link, first: bool) -> None:
    tables = (None if first else link.start.table, link.end.table)
    for table, keys, end in zip(tables, session.context.keys(link, first), link, strict=True):
        cells, source = session.view(table)
        for key in (key for key in keys if key.form == "numeral"):
            text = cells.text(cells.stored(key.column))
            if (example := session.example(source, text, session.sql.inspection.has_leading_zero(text))) is not None:
                raise DataError(
                    f"{link}: {end.table}.{key.column} is text, with values such as {example!r}, but the other side "
                    "holds numbers, which have lost any leading zeros. Read both as text, or both as numbers."
                )


def _check_spans(session: Session, link: Link, first: bool) -> None:
    keys = session.context.keys(link, first)[1]
    rows: Step = usable_rows(session.context, link.end.table, keys)
    found = session.ask(session.sql.inspection.overlaps, rows, [session.context.aliases.key(key) for key in keys])
    if found["n"]:
        raise DataError(
            f"tables.{link.end.table}.valid: {found['n']:,} span(s) overlap the next one for the same "
            f"{', '.join(link.end.columns)}, such as {found['example']!r}. Each must end by the time the next begins."
        )
