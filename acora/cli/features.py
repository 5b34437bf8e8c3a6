"""`acora build`, `acora transform` and `acora sql`."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from acora import files
from acora.cli.console import report, shown_progress, size_in_words
from acora.cli.tables import beside, check_ending, identifying_columns, write_table
from acora.engine.engine import start
from acora.engine.locations import locate
from acora.engine.resources import Resources
from acora.errors import OptionError
from acora.learners.model import MODEL_FILE, PLAN_FILE
from acora.plan import Plan
from acora.planning.blueprint import Blueprint
from acora.planning.layout import POOL
from acora.planning.options import Options, check_choice
from acora.running.fit import Fitted, fit, open_schema, training_set
from acora.running.outputs import DTYPES, streamed
from acora.running.routing import Router
from acora.running.session import Session
from acora.running.transform import open_plan, passes, paths_of, transform
from acora.schema import Schema


def build(
    schema_file: Path,
    out: Path | None,
    dry_run: bool,
    data: str | None,
    options: Options,
    resources: Resources,
    dtype: str,
    as_json: bool,
) -> None:
    if out is None and not dry_run:
        raise OptionError("Say where to write with --out DIR, or ask for a --dry-run.")
    check_choice("dtype", dtype, DTYPES)
    schema = Schema.load(schema_file)
    location, outputs = locate(schema, data), [out / "features.parquet", out / PLAN_FILE] if out else []
    files.protect([schema_file, *location.paths], outputs)
    if out and (out / MODEL_FILE).exists():
        raise OptionError(f"{out} holds a trained model, which needs the plan.json there. Choose another folder.")
    with shown_progress() as progress, start(schema, location, resources) as engine:
        session = open_schema(engine, schema, options, progress)
        fitted = fit(session, *training_set(session), options)
        figures = _figures(fitted, dtype, explain=dry_run)
        if not dry_run:
            label = {schema.target.label: fitted.labels} if schema.target.label else {}
            with files.whole(*outputs) as [table_draft, plan_draft]:
                _write_features(fitted.session, fitted.blueprint, label, table_draft, dtype, fitted.router)
                files.save(fitted.blueprint, "plan", plan_draft)
    wrote = f"Wrote {figures['features']:,} features for {figures['rows']:,} rows to {' and '.join(map(str, outputs))}."
    report(figures, _dry_run_in_words(figures) if dry_run else wrote, as_json)


def transform_rows(
    plan_file: Path, rows: Path, out: Path, data: str | None, resources: Resources, dtype: str, as_json: bool
) -> None:
    check_ending(out)
    plan = _load(plan_file)
    files.protect([rows, *filter(Path.is_file, [plan_file]), *plan.inputs(), *plan.inputs(data)], [out])
    with shown_progress() as progress, start(plan.schema, plan.locate(data), resources) as engine:
        session = open_plan(engine, plan.blueprint, rows.absolute(), progress)
        with files.whole(out) as [draft]:
            _write_features(session, plan.blueprint, {}, draft, dtype)
    text = f"Wrote {len(plan):,} features for {session.rows:,} rows to {out}."
    report({"rows": session.rows, "features": len(plan)}, text, as_json)


def print_sql(plan_file: Path, dialect: str, strategy: Any) -> None:
    print(_load(plan_file).sql(dialect, strategy), end="")


def _load(plan: Path) -> Plan:
    return Plan.load(plan / PLAN_FILE if plan.is_dir() else plan)


def _write_features(
    session: Session,
    blueprint: Blueprint,
    extra: dict[str, pa.Array],
    path: Path,
    dtype: str,
    router: Router | None = None,
) -> None:
    output = streamed(blueprint.features, session.rows, dtype, session.engine.resources.memory)
    transform(session, blueprint, output, router)
    session.progress("Writing", 0, 1)
    write_table(path, beside(identifying_columns(session) | extra, output.batches()))


def _figures(fitted: Fitted, dtype: str, explain: bool) -> dict[str, Any]:
    plan, rows = Plan(fitted.blueprint), fitted.session.rows
    figures = {
        "rows": rows,
        "features": len(plan),
        "candidates": fitted.blueprint.candidates,
        "bytes": rows * len(plan) * np.dtype(dtype).itemsize,
        "skipped": plan.skipped,
        "notes": plan.notes,
    }
    if not explain:
        return figures
    routes = fitted.router.routes(paths_of(fitted.blueprint), measure=True)
    counts = Counter(feature.subject.path for feature in fitted.blueprint.features)
    paths = [
        {
            "path": name,
            "features": counts[name],
            "windows": list(dict.fromkeys(f.window for f in fitted.blueprint.features if f.subject.path == name)),
            "strategy": route.strategy,
            "reason": route.reason,
        }
        for name, route in routes.items()
    ]
    parts = passes(routes, fitted.session.engine.resources.memory)
    return figures | {"paths": paths, "pooled": counts[POOL], "passes": parts, "columns": plan.names}


def _dry_run_in_words(figures: dict[str, Any]) -> str:
    lines = [
        f"{figures['rows']:,} rows x {figures['features']:,} feature columns (of {figures['candidates']:,} possible): "
        f"{size_in_words(figures['bytes'])} in memory, computed in {figures['passes']} pass(es).",
        "",
    ]
    for path in figures["paths"]:
        lines.append(
            f"{path['path']}: {path['features']} features; windows {', '.join(path['windows']) or 'as pooled'}"
        )
        lines.append(f"  {path['strategy']}: {path['reason']}")
    if figures["pooled"]:
        lines.append(f"pools: {figures['pooled']} features")
    lines += [f"{path}: skipped, since {reason}" for path, reason in figures["skipped"].items()]
    return "\n".join([*lines, "", "Nothing was written. --json lists the columns."])
