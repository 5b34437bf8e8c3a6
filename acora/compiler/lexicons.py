"""Lexicons: for each distinct cell of a text or code column, the words or codes that it holds."""

from collections.abc import Sequence

import pyarrow as pa

from acora.compiler.context import Context
from acora.compiler.steps import Step
from acora.planning.levels import levels_of
from acora.schema import Column, MixedSystems


def lexicon(context: Context, table: str, name: str, raws: Step, levels: Sequence[str], prefixed: bool = False) -> Step:
    """`prefixed` puts the system before each code, as a column of mixed systems always does."""
    column = context.layout.table(table).listed[name]
    dotted = name in context.layout.profile(table).dotted
    return _lexicon(context, table, name, column, raws, levels, prefixed, dotted)


def excluded_cells(context: Context, table: str, name: str, raws: Step) -> Step:
    """The cells that hold one of the column's excluded values, which are read just as cells are."""
    column = context.layout.table(table).listed[name]
    values = list(column.exclude)
    if isinstance(column.system, MixedSystems):
        named = [value for value in values if value.partition(":")[0] in column.systems]
        values = named + [f"{system}:{value}" for value in values if value not in named for system in column.systems]
    written = context.steps.constant((table, name, "exclude"), raw=pa.array(values, pa.string()))
    levels = levels_of([column])
    held = lexicon(context, table, name, raws, levels)
    unwanted = _lexicon(context, table, name, column, written, levels[:1], prefixed=False, dotted=True)
    if column.kind == "text":
        return context.steps.add((table, name, "excluded"), context.sql.words.excluded, held, unwanted, shared=True)
    macro = context.sql.codes.excluded
    return context.steps.add((table, name, "excluded"), macro, held, unwanted, bool(column.system), levels, shared=True)


def _lexicon(
    context: Context,
    table: str,
    name: str,
    column: Column,
    raws: Step,
    levels: Sequence[str],
    prefixed: bool,
    dotted: bool,
) -> Step:
    if column.kind == "text":
        macro = context.sql.words.lexicon
        return context.steps.add((table, name, "words"), macro, raws, column.stop_words, column.keep_doses, shared=True)
    mixed = isinstance(column.system, MixedSystems)
    missing = context.layout.table(table).missing + column.missing
    arguments = (raws, column.systems, mixed, column.separator, missing, dotted, levels, mixed or prefixed)
    return context.steps.add((table, name, "codes"), context.sql.codes.lexicon, *arguments, shared=True)
