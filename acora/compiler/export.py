"""A plan as one standalone SELECT over the stored tables."""

from dataclasses import replace

from acora.compiler.blocks import Block, compile_blocks
from acora.compiler.context import ROW_NUMBER, Context, Relation
from acora.compiler.steps import Names, Step, Steps, statement
from acora.compiler.targets import stored_targets
from acora.compiler.templates import templates
from acora.planning.blueprint import Blueprint
from acora.planning.inputs import fragile_columns, inputs_of
from acora.planning.layout import Types
from acora.planning.routes import Route, Strategy, forced, obstacles


def standalone_sql(blueprint: Blueprint, dialect: str, strategy: Strategy) -> str:
    sql, layout = templates(dialect), blueprint.layout
    stored = {
        table: Relation(sql.name(table), types, zones=layout.profile(table).zones)
        for table, types in _expected_types(blueprint).items()
    }
    target = stored[layout.target]
    context = Context(sql, layout, stored, target, Steps(Names(taken=stored)))

    cutoff = layout.resolved.target.cutoff
    shown = list(dict.fromkeys([*layout.resolved.target_table.key, *([cutoff] if cutoff else [])]))
    requested = inputs_of(layout, (feature.subject for feature in blueprint.features), blueprint.group).requested
    columns = list(dict.fromkeys([*shown, *map(context.cells(layout.target).find, requested)]))
    names = [sql.name(column) for column in columns]
    # Without a key, the stored order is all that tells a reader which row is which.
    order = names[: len(shown)] if layout.resolved.target_table.key else []
    arguments = (stored_targets(context, columns), names, ROW_NUMBER, order)
    rows = context.steps.add((layout.target, "numbered"), sql.requests.numbered, *arguments, shared=True)
    context = replace(context, requested=target._replace(source=rows))

    routes = {name: Route(forced(strategy, obstacles(layout, path))) for name, path in layout.paths.items()}
    blocks = [_wide(context, block) for block in compile_blocks(context, blueprint, routes)]
    values = {name: value for step, outputs in blocks for name, value in outputs.items()}
    selected = {sql.name(column): f"t.{sql.name(column)}" for column in shown}
    for feature in blueprint.features:
        selected[sql.name(feature.name)] = (
            values[feature.name] if feature.empty is None else f"COALESCE({values[feature.name]}, 0)"
        )
    steps = list(dict.fromkeys(step for step, _ in blocks))
    flat = context.steps.add(("features",), sql.query.flat_table, rows, ROW_NUMBER, selected, steps)
    return statement(sql, flat, pinned=rows) + "\n"


def _expected_types(blueprint: Blueprint) -> dict[str, Types]:
    """A text file's columns may have been loaded as any type, except where that would change a value.

    There the query asks for text, and so fails rather than count nothing.
    """
    types = {table: dict(profile.types) for table, profile in blueprint.layout.profiles.items()}
    target = blueprint.layout.target
    for table, column in fragile_columns(blueprint, lambda table, column: types[table or target][column] == "untyped"):
        types[table or target][column] = "text"
    return types


def _wide(context: Context, block: Block) -> tuple[Step, dict[str, str]]:
    """The block with one row per request, and where each of its features is."""
    if block.outputs[0].choice is None:
        return block.step, {output.feature.name: f"{block.step}.{output.column}" for output in block.outputs}
    columns = {f"f_{index + 1}": (output.choice, output.column) for index, output in enumerate(block.outputs)}
    step = context.steps.add((*block.step.name.split("_"), "wide"), context.sql.query.widened, block.step, columns)
    return step, {output.feature.name: f"{step}.{name}" for output, name in zip(block.outputs, columns, strict=True)}
