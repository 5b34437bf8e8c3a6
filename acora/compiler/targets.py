"""The stored target table as a source of requested rows."""

from collections.abc import Iterable

from acora.compiler.context import ROW_NUMBER, Context
from acora.compiler.steps import Step
from acora.compiler.tables import preferences


def stored_targets(context: Context, columns: Iterable[str]) -> Step:
    """The given columns as they are stored, for the rows that pass `where` and `keep`."""
    target, sql = context.layout.target, context.sql
    cells, source = context.cells(target), context.relation(target).source
    selected = {sql.name(name): f"t.{sql.name(name)}" for name in columns}
    conditions = [cells.expression(cells.table.where)] if cells.table.where else []
    if not cells.table.keep:
        return context.steps.add((target, "stored"), sql.requests.stored, source, selected, conditions)
    keys = {f"{ROW_NUMBER}_key_{i}": cells.key(cells.own_key(name)) for i, name in enumerate(cells.table.key)}
    preference = {f"{ROW_NUMBER}_{name}": item for name, item in preferences(cells, {}).items()}
    helpers = keys | {name: expression for name, (expression, _) in preference.items()}
    rows = context.steps.add((target, "stored"), sql.requests.stored, source, selected | helpers, conditions)
    order = [f"{name} {direction} NULLS LAST" for name, (_, direction) in preference.items()]
    kept = context.steps.add((target, "kept"), sql.tables.keep_one, rows, list(keys), order)
    in_order = ", ".join([*keys, *order])
    return context.steps.add((target, "unique"), sql.requests.in_order, kept, list(selected), in_order)
