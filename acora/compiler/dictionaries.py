"""Integer codes in place of a column's text: cheaper to store, sort and group, and each value is cleaned once."""

from collections.abc import Iterable

from acora.compiler.cells import needs_lexicon
from acora.compiler.context import Context
from acora.compiler.steps import Step
from acora.planning.layout import Layout, Subject


def encodable(layout: Layout, subjects: Iterable[Subject]) -> frozenset[tuple[str, str]]:
    """The tables and columns whose bags take each value from one stored cell, and share them with no other."""
    members = (member for subject in set(subjects) for member in layout.members(subject))
    return frozenset(
        (path.table, name)
        for path, name, column in members
        if path.depth and column.is_bag and not needs_lexicon(column) and not column.pool
        if len(column.stored_in(name)) == 1
    )


def dictionary(context: Context, table: str, name: str) -> Step:
    """Each distinct `raw` cell, its `value`, and a `code` that sorts as the value does."""
    cells = context.cells(table)
    column = cells.table.listed[name]
    [cell], [stored] = cells.cells_of(name, column), column.stored_in(name)
    arguments = (context.relation(table).source, context.sql.name(stored), cell.sql, cells.value(cell, column))
    return context.steps.add((table, name, "dictionary"), context.sql.tables.dictionary, *arguments, shared=True)


def dictionary_of(context: Context, subject: Subject) -> Step | None:
    """The dictionary of a subject whose values are codes."""
    members = [m for m in context.layout.members(subject) if m.path.hops and (m.path.table, m.name) in context.encoded]
    return dictionary(context, members[0].path.table, members[0].name) if members else None


def recoded(context: Context, subject: Subject, constant: Step) -> Step:
    """Rows from Python, with their `value` in the form that the subject's values have."""
    if (codes := dictionary_of(context, subject)) is None or constant.rows is None:
        return constant
    others = [name for name in constant.rows.column_names if name != "value"]
    return context.steps.add(
        (subject.column, "recoded"), context.sql.tables.recoded, constant, others, codes, shared=True
    )
