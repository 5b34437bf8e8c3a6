"""Which stored tables and columns a set of features reads."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from acora.planning.blueprint import Blueprint
from acora.planning.layout import TEXTUAL, Layout, Subject
from acora.planning.paths import Path
from acora.schema.expressions import columns_in

_LEADING_ZERO_OR_BOOLEAN = r"(\w+:)?0\d[\d.]*|True|False|TRUE|FALSE|(?i:yes|no|t|f)"
_TRAILING_ZERO = r"(\w+:)?\d+\.\d*0"


@dataclass
class Inputs:
    """Column names, each with the reason that it is read. The user's own SQL may spell them in another case."""

    requested: dict[str, str] = field(default_factory=dict)
    stored: dict[str, dict[str, str]] = field(default_factory=dict)
    # By table: the listed columns that features use.
    listed: dict[str, dict[str, None]] = field(default_factory=dict)

    def read(self, table: str | None, columns: Iterable[str | None], reason: str) -> None:
        wanted = self.requested if table is None else self.stored.setdefault(table, {})
        for column in filter(None, columns):
            wanted.setdefault(column, reason)


def inputs_of(layout: Layout, subjects: Iterable[Subject], group: Iterable[str] = ()) -> Inputs:
    inputs, distinct = Inputs(), list(dict.fromkeys(subjects))
    inputs.read(None, [layout.resolved.target.cutoff], "the cutoff")
    inputs.read(None, group, "the group")
    for path in {path.name: path for subject in distinct for path in layout.paths_of(subject)}.values():
        _read_path(inputs, layout, path)
    for path, name, column in (member for subject in distinct for member in layout.members(subject)):
        table = layout.stored_name(path.table) if path.hops else None
        inputs.read(
            table, column.reads(name), f"used by the column {name}" if column.reads(name) != (name,) else "listed"
        )
        inputs.listed.setdefault(path.table, {})[name] = None
    return inputs


def read_rules(inputs: Inputs, layout: Layout, name: str) -> None:
    """Add what decides which rows of a table count."""
    table, stored = layout.table(name), layout.stored_name(name)
    inputs.read(stored, table.key, "its key")
    inputs.read(stored, table.valid, "in `valid`")
    inputs.read(stored, columns_in(table.where), "used in `where`")
    if table.keep:
        inputs.read(stored, [*table.kept_by, *layout.profile(name).tie_breakers], "used by `keep`")
    for clock in layout.resolved.clocks(name):
        inputs.read(layout.stored_name(clock.table), [clock.column], f"the clock of {stored}")
        inputs.read(
            clock.table if clock.link else stored, columns_in(layout.table(clock.table).where), "used in `where`"
        )
        for end in clock.link or ():
            inputs.read(end.table, end.columns, f"in the link {clock.link}")
    for column_name, column in table.listed.items():
        if column.exclude:
            inputs.read(stored, column.reads(column_name), "used by `exclude`")
            inputs.listed.setdefault(name, {})[column_name] = None


def _read_path(inputs: Inputs, layout: Layout, path: Path) -> None:
    for index, hop in enumerate(path.hops):
        start, end = hop.link
        inputs.read(layout.stored_name(start.table) if index else None, start.columns, f"in the link {hop.link}")
        inputs.read(layout.stored_name(end.table), end.columns, f"in the link {hop.link}")
        read_rules(inputs, layout, end.table)
        if end.table == layout.target:
            inputs.read(None, layout.resolved.target_table.key, "the key")


def fragile_columns(
    blueprint: Blueprint, among: Callable[[str | None, str], bool]
) -> dict[tuple[str | None, str], str]:
    """The text columns that the plan knows by a value which a reader's guess at their type would change, such as 007.

    The table is None for the requested rows. Each comes with such a value. `among` says which columns to look at.
    """
    known = [(feature.subject, (feature.value,)) for feature in blueprint.features if feature.value is not None]
    layout, found = blueprint.layout, {}
    for subject, values in [*known, *((reference.subject, reference.values) for reference in blueprint.references)]:
        for path, name, column in layout.members(subject):
            types = layout.profile(path.table).types if path.hops else layout.requested
            # A dot that normalising put there was never in the stored text.
            as_stored = not column.system or name in layout.profile(path.table).dotted
            fragile = re.compile(_LEADING_ZERO_OR_BOOLEAN + (f"|{_TRAILING_ZERO}" if as_stored else ""))
            table = layout.stored_name(path.table) if path.hops else None
            stored_in = [column.by] if column.by else column.stored_in(name)
            for stored in (stored for stored in stored_in if types.get(stored) in TEXTUAL and among(table, stored)):
                if example := next(filter(fragile.fullmatch, values), None):
                    found[table, stored] = example
    return found
