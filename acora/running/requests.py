"""The user's rows and labels as a table in the engine."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from acora.compiler.context import GIVEN_LABEL, ROW_NUMBER
from acora.compiler.follow import own_keys
from acora.compiler.targets import stored_targets
from acora.engine.engine import Engine
from acora.engine.frames import to_arrow
from acora.errors import DataError, suggest
from acora.planning.inputs import Inputs, read_rules
from acora.planning.layout import Types
from acora.running.checks import check_columns, check_key
from acora.running.session import Session


class Rows(NamedTuple):
    table: pa.Table
    # The columns that come from a text file.
    untyped: frozenset[str] = frozenset()

    def take(self, indices: Any) -> "Rows":
        return self._replace(table=self.table.take(indices))

    @classmethod
    def of(cls, rows: Any, engine: Engine) -> "Rows":
        """From a data frame or a file."""
        if isinstance(rows, Rows):
            return rows
        if not isinstance(rows, Path):
            return cls(to_arrow(rows, "X"))
        source, types, *_ = engine.sources.read(rows, "rows")
        return cls(engine.everything(source), frozenset(name for name in types if types[name] == "untyped"))


def with_requests(session: Session, rows: Rows, labels: pa.Array | None = None) -> Session:
    count = rows.table.num_rows
    table = rows.table.drop_columns(
        [name for name in rows.table.column_names if name.lower() in (ROW_NUMBER, GIVEN_LABEL)]
    )
    table = table.append_column(ROW_NUMBER, pa.array(np.arange(count, dtype=np.int32)))
    if labels is not None:
        table = table.append_column(GIVEN_LABEL, labels)
    relation = session.engine.sources.read(table, "requests")
    untyped: Types = {name: "untyped" for name in rows.untyped if relation.types.get(name) == "text"}
    return replace(session.changed(requested=relation._replace(types=relation.types | untyped)), rows=count)


def completed(session: Session, rows: Rows, wanted: Mapping[str, str]) -> Rows:
    """The rows with the wanted columns that they lack, looked up by key in the stored target table."""
    session = with_requests(session, rows)
    target, key, given = (
        session.layout.target,
        session.layout.resolved.target_table.key,
        session.context.requested_cells(),
    )
    lacking = [name for name in wanted if given.find(name) not in given.types]
    if not lacking:
        return rows
    problem = f"The requested rows have no column {lacking[0]!r} ({wanted[lacking[0]]})."
    if not key or not set(key) <= set(given.types) or not session.engine.sources.has(target):
        raise DataError(f"{problem} {suggest(lacking[0], rows.table.column_names)}")

    session = session.changed(stored={**session.context.stored, target: session.engine.sources.open(target)})
    cells, sql = session.context.cells(target), session.sql
    columns = list(dict.fromkeys(map(cells.find, lacking)))
    _check_stored(session, {name: wanted[name] for name in lacking})
    mine, theirs = own_keys(session.context)
    lookup = session.step(
        sql.requests.looked_up,
        session.context.requested.source,
        stored_targets(session.context, [*key, *columns]),
        {f"{ROW_NUMBER}_{index}": given.key(part) for index, part in enumerate(mine)},
        {f"{ROW_NUMBER}_{index}": cells.key(part) for index, part in enumerate(theirs)},
        [sql.name(column) for column in columns],
        ROW_NUMBER,
    )
    found = session.engine.fetch(lookup)
    if found.num_rows < session.rows:
        first = int(np.setdiff1d(np.arange(session.rows), found[ROW_NUMBER])[0])
        raise DataError(
            f"{problem} It cannot be looked up, since the stored table {target} has no row with the key "
            f"{rows.table.select(key).slice(first, 1).to_pylist()[0]}. Add the column."
        )
    table = rows.table
    for column in columns:
        table = table.append_column(column, found[column])
    return Rows(table, rows.untyped | {column for column in columns if cells.types[column] == "untyped"})


def stored_rows(session: Session, columns: Iterable[str]) -> Rows:
    """Every row of the stored target table that passes `where` and `keep`."""
    types, names = session.context.relation(session.layout.target).types, list(columns)
    _check_stored(session, {})
    table = session.engine.fetch(stored_targets(session.context, names))
    return Rows(table, frozenset(name for name in names if types[name] == "untyped"))


def _check_stored(session: Session, columns: Mapping[str, str]) -> None:
    target = session.layout.target
    inputs = Inputs(stored={target: dict(columns)})
    read_rules(inputs, session.layout, target)
    check_columns(session, Inputs(stored={target: inputs.stored[target]}))
    check_key(session, target)
