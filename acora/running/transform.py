"""Computing a plan's features for requested rows."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acora.compiler.blocks import compile_blocks
from acora.engine.engine import Engine
from acora.planning.blueprint import Blueprint
from acora.planning.inputs import inputs_of
from acora.planning.paths import Path
from acora.planning.routes import Route
from acora.running.checks import check_columns, check_data, check_spellings
from acora.running.outputs import DenseOutput, Output
from acora.running.requests import Rows, completed, with_requests
from acora.running.routing import Router
from acora.running.session import Progress, Session, silent

# What one row of a path takes, with the tables grouped from it, while a pass runs.
_BYTES_PER_ROW = 200
# Even with memory to spare, smaller passes are no slower than one of this size.
_USUAL_MEMORY = 4 * 10**9


def paths_of(blueprint: Blueprint) -> list[Path]:
    subjects = dict.fromkeys(feature.subject for feature in blueprint.features)
    return list({path.name: path for subject in subjects for path in blueprint.layout.paths_of(subject)}.values())


def open_plan(engine: Engine, blueprint: Blueprint, given: Any, progress: Progress = silent) -> Session:
    """Open and check just what the plan's features read."""
    inputs = inputs_of(blueprint.layout, (feature.subject for feature in blueprint.features), blueprint.group)
    session = Session.over(engine, blueprint.layout, inputs.stored, progress)
    session = with_requests(session, completed(session, Rows.of(given, engine), inputs.requested))
    check_columns(session, inputs)
    session = session.with_computed_types()
    check_spellings(session, blueprint)
    check_data(session, inputs, paths_of(blueprint))
    return session


def transform(session: Session, blueprint: Blueprint, output: Output, router: Router | None = None) -> None:
    memory = session.engine.resources.memory
    routes = (router or Router(session)).routes(paths_of(blueprint), measure=memory is not None)
    parts = passes(routes, memory)
    blocks = [
        block
        for part in range(parts)
        for block in compile_blocks(session.context, blueprint, routes, (part, parts), session.rows)
    ]
    results = session.fetch_each("Computing features", [block.step for block in blocks])
    for block, result in zip(blocks, results, strict=True):
        output.add(block, result)


def feature_matrix(session: Session, blueprint: Blueprint, router: Router | None = None) -> NDArray[np.float64]:
    output = DenseOutput(blueprint.features, session.rows)
    transform(session, blueprint, output, router)
    return output.to_numpy()


def passes(routes: dict[str, Route], memory: int | None) -> int:
    """Into how many parts, by key, to split the work so that each fits in memory."""
    largest = max((route.work for route in routes.values()), default=0)
    return max(1, math.ceil(largest * _BYTES_PER_ROW / (memory or _USUAL_MEMORY)))
