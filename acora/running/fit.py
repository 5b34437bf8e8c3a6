"""From a schema, its tables and training rows to everything that a plan stores."""

import warnings
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple

import pyarrow as pa

from acora.engine.engine import Engine
from acora.errors import AcoraWarning, DataError, OptionError, SchemaError, suggest
from acora.planning.blueprint import Blueprint
from acora.planning.candidates import Planner, output_columns
from acora.planning.inputs import Inputs, inputs_of
from acora.planning.names import named
from acora.planning.options import Options
from acora.planning.paths import Skip, find_paths
from acora.planning.statistics import LABEL_AWARE
from acora.running.checks import check_columns, check_data, orphans
from acora.running.exploring import windows_by_path, with_earlier_labels, with_paths
from acora.running.labels import default_group, is_copy, learn_from_labels, read_labels, required_group
from acora.running.learning import Learner
from acora.running.requests import Rows, completed, stored_rows, with_requests
from acora.running.routing import Router
from acora.running.session import Progress, Session, silent
from acora.running.survey import bare_layout, is_target, survey, survey_rules
from acora.running.types import with_settled_types
from acora.schema import ALL, Schema
from acora.values import listed


class Fitted(NamedTuple):
    blueprint: Blueprint
    # Ready to transform the training rows.
    session: Session
    router: Router
    labels: pa.Array | None
    group: tuple[str, ...]


def open_schema(engine: Engine, schema: Schema, options: Options, progress: Progress = silent) -> Session:
    """Open every table; the target's only if it is there, since the rows may come from the caller alone."""
    if options.windows is not None:
        schema = schema.replace(windows=listed(options.windows) or [ALL])
    # This raises for a table that would leak, before any data is read.
    find_paths(schema, options.depth, lambda path: "not yet known")
    progress("Reading tables", 0, 1)
    tables = [table for table in schema.tables if table != schema.target.table or engine.sources.has(table)]
    session = survey_rules(Session.over(engine, bare_layout(schema), tables, progress))
    progress("Reading tables", 1, 1)
    return session


def training_set(session: Session) -> tuple[Rows, pa.Array | None]:
    """The stored target table's rows, and their labels if the schema names a label."""
    target = session.layout.resolved.target
    types = session.engine.sources.open(target.table).types
    wanted = {target.label: "the label", target.cutoff: "the cutoff"} | dict.fromkeys(target.group, "the group")
    check_columns(session, Inputs(stored={target.table: {name: why for name, why in wanted.items() if name}}))
    rows = stored_rows(session, types)
    if not target.label:
        return rows, None
    missing = session.layout.resolved.target_table.missing
    return rows, read_labels(rows.table[target.label], rows.table.num_rows, missing, target.label in rows.untyped)


def fit(session: Session, given: Any, y: Any, options: Options) -> Fitted:
    schema, rows = session.layout.resolved, Rows.of(given, session.engine)
    if not rows.table.num_rows:
        raise DataError("There are no rows to fit on.")
    labels = None if y is None else read_labels(y, rows.table.num_rows, schema.target_table.missing)
    if labels is not None and labels.null_count == len(labels):
        raise DataError("Every label is missing. To fit without labels, leave the label out.")

    rows = completed(session, rows, _needed_to_explore(session))
    session = survey(with_requests(session, rows, labels), _label_columns(session, rows, y, labels))
    session, skipped = _explore(session, options, labels is not None)

    layout = session.layout
    taught = labels is not None and any(name in LABEL_AWARE for name in options.wanted)
    # Without labels the group only counts a value's support, and the key can stand in.
    group = required_group(layout) if taught else default_group(layout) or schema.target_table.key
    if not taught and not set(group) <= {*rows.table.column_names, *layout.profile(layout.target).types}:
        group = ()
    inputs = inputs_of(layout, layout.subjects(), group)
    if (complete := completed(session, rows, inputs.requested)) is not rows:
        session = with_settled_types(with_requests(session, complete, labels))
    check_columns(session, inputs)
    check_data(session, inputs, layout.paths.values())

    router = Router(session)
    teaching = learn_from_labels(session, group, options) if taught else None
    planner = Planner(layout, options, windows_by_path(session, router), teaching)
    learner = Learner(session, planner, group, router.routes(layout.paths.values()))
    learnt = learner.learn(all_labelled=labels is None or not labels.null_count)
    features, candidates = planner.choose(learnt.vocabularies)
    if not features:
        needs_labels = (
            " Label-aware statistics need labels." if labels is None and set(options.wanted) & set(LABEL_AWARE) else ""
        )
        raise OptionError(f"No column or table of the schema has any of these statistics.{needs_labels}")

    notes = [*orphans(session, layout.paths.values()), *learnt.notes]
    notes += [f"{skip.path} gives no features: {skip.reason}." for skip in skipped if " > " not in skip.path]
    for note in dict.fromkeys(notes):
        warnings.warn(note, AcoraWarning, stacklevel=4)
    blueprint = Blueprint(
        layout=layout,
        features=(),
        teaching=teaching,
        references=tuple(learnt.references),
        origin=session.engine.sources.location.origin,
        candidates=candidates,
        skipped=tuple(skipped),
        notes=tuple(dict.fromkeys(notes)),
    )
    return Fitted(
        blueprint.keeping(named(features, layout, teaching, output_columns(schema))), session, router, labels, group
    )


def _needed_to_explore(session: Session) -> dict[str, str]:
    """What the requested rows must have before paths and columns are settled."""
    schema, inputs = session.layout.resolved, Inputs()
    inputs.read(None, [schema.target.cutoff], "the cutoff")
    for link in schema.links_from(schema.target.table):
        inputs.read(None, link.start.columns, f"in the link {link}")
    for name, column in schema.target_table.listed.items():
        inputs.read(None, column.reads(name), "under `columns`")
    return inputs.requested


def _explore(session: Session, options: Options, has_labels: bool) -> tuple[Session, list[Skip]]:
    # Paths are sized by their clocks and links, so those are checked first.
    layout = session.layout
    required = find_paths(layout.resolved, options.depth, lambda path: "optional")[0]
    bare = layout.model_copy(update={"paths": {path.name: path for path in required}})
    check_data(session, inputs_of(bare, [s for s in bare.subjects() if not s.column]), required)
    session, skipped = with_paths(session, options.depth)
    session, unavailable = with_earlier_labels(session, options.task, has_labels)
    return session, [*skipped, *unavailable]


def _label_columns(session: Session, rows: Rows, y: Any, labels: pa.Array | None) -> set[str]:
    """The declared label. If any listing of the target infers its columns, also those that `y` was taken from."""
    schema, label = session.layout.resolved, session.layout.resolved.target.label
    declared, stored = {label} if label else set(), session.layout.profile(schema.target.table).types
    if not any(table.columns is None and is_target(session, name) for name, table in schema.tables.items()):
        return declared
    present = [*rows.table.column_names, *stored]
    # A misspelt label would leave the real one among the features.
    if label and label not in present and (labels is None or get_close_matches(label, present, cutoff=0.75)):
        raise SchemaError(f"target.label: {schema.target.table} has no column {label!r}. {suggest(label, present)}")
    if labels is None:
        return declared
    if label not in present:
        # Rows that are not stored cannot have their label looked up either.
        with suppress(DataError):
            rows = completed(session, rows, {name: "stored" for name in stored if not name.startswith("sql:")})
    copies = {name for name in rows.table.column_names if is_copy(rows.table[name], labels, name in rows.untyped)}
    linked = {column for link in schema.links_from(schema.target.table) for column in link.start.columns}
    return declared | ((copies | {str(getattr(y, "name", ""))}) - linked)
