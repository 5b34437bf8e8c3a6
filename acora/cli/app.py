"""The commands and their options. Each imports its work only when it runs."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

app = Typer(
    help="Relational feature engineering in SQL: from a schema to a flat, leak-free feature table.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

SchemaFile = Annotated[Path, Argument(metavar="SCHEMA", help="The schema, as YAML.")]
PlanFile = Annotated[Path, Argument(metavar="PLAN", help="A plan.json, or the folder that holds it.")]
RowsFile = Annotated[Path, Option(metavar="FILE", help="Rows of the target table, as Parquet or CSV.")]
OutFile = Annotated[Path, Option(metavar="FILE", help="Where to write: .parquet or .csv.")]
Data = Annotated[
    str | None, Option(metavar="PATH", help="A folder or DuckDB file with the tables, if they have moved.")
]
Statistics = Annotated[str | None, Option(metavar="A,B", help="The statistics to compute. [default: the usual ones]")]
Windows = Annotated[str | None, Option(metavar="A,B", help="Such as 30d,1y,all. [default: the schema's]")]
MaxFeatures = Annotated[int | None, Option(help="The most features to make. [default: about 500]")]
Depth = Annotated[int, Option(help="The most to-many steps on a path.")]
Folds = Annotated[int, Option(help="Into how many parts groups are split to learn from labels.")]
MinSupport = Annotated[int, Option(help="How many groups must hold a value for it to be stored.")]
Task = Annotated[str, Option(metavar="NAME", help="auto, classification or regression.")]
Strategy = Annotated[str, Option(metavar="NAME", help="auto, join, accumulate or relay.")]
Threads = Annotated[int | None, Option(help="[default: one per core]")]
MemoryLimit = Annotated[str | None, Option(metavar="SIZE", help="Such as 4GB. Beyond it, work spills to disk.")]
Dtype = Annotated[str, Option(metavar="NAME", help="float64 or float32.")]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON.")]


def _options(statistics: str | None, windows: str | None, max_features: int | None, **others: Any) -> Any:
    from acora.planning.options import Options

    def listed(text: str | None) -> list[str] | None:
        return None if text is None else text.replace(",", " ").split()

    return Options(listed(statistics), listed(windows), "auto" if max_features is None else max_features, **others)


def _resources(strategy: Any, threads: int | None, memory_limit: str | None) -> Any:
    from acora.engine.resources import Resources

    return Resources(strategy, threads, memory_limit)


@app.command()
def demo() -> None:
    """Show the whole story on bundled, synthetic hospital data."""
    from acora.cli.demo import run

    run()


@app.command()
def build(
    schema: SchemaFile,
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder for features.parquet and plan.json.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="State the columns, size and strategies; write nothing.")
    ] = False,
    data: Data = None,
    statistics: Statistics = None,
    windows: Windows = None,
    max_features: MaxFeatures = None,
    depth: Depth = 2,
    folds: Folds = 2,
    min_support: MinSupport = 2,
    task: Task = "auto",
    dtype: Dtype = "float64",
    strategy: Strategy = "auto",
    threads: Threads = None,
    memory_limit: MemoryLimit = None,
    as_json: AsJson = False,
) -> None:
    """Fit a plan, and write the features of every target row."""
    from acora.cli import features

    options = _options(statistics, windows, max_features, depth=depth, folds=folds, min_support=min_support, task=task)
    features.build(schema, out, dry_run, data, options, _resources(strategy, threads, memory_limit), dtype, as_json)


@app.command()
def transform(
    plan: PlanFile,
    rows: RowsFile,
    out: OutFile,
    data: Data = None,
    dtype: Dtype = "float64",
    strategy: Strategy = "auto",
    threads: Threads = None,
    memory_limit: MemoryLimit = None,
    as_json: AsJson = False,
) -> None:
    """Write a plan's features for other rows."""
    from acora.cli import features

    features.transform_rows(plan, rows, out, data, _resources(strategy, threads, memory_limit), dtype, as_json)


@app.command()
def train(
    schema: SchemaFile,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for model.json, plan.json and scores.json.")],
    learner: Annotated[str, Option(metavar="NAME", help="linear (logistic or ridge regression) or forest.")] = "linear",
    cv: Annotated[int, Option(help="The number of validation splits; 0 for none.")] = 5,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For the splits and the learner.")] = 0,
    data: Data = None,
    statistics: Statistics = None,
    windows: Windows = None,
    max_features: MaxFeatures = None,
    depth: Depth = 2,
    folds: Folds = 5,
    min_support: MinSupport = 2,
    task: Task = "auto",
    strategy: Strategy = "auto",
    threads: Threads = None,
    memory_limit: MemoryLimit = None,
    as_json: AsJson = False,
) -> None:
    """Fit, cross-validate and save a model."""
    from acora.cli import models

    options = _options(statistics, windows, max_features, depth=depth, folds=folds, min_support=min_support, task=task)
    models.train_model(
        schema, out, learner, cv, seed, data, options, _resources(strategy, threads, memory_limit), as_json
    )


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="DIR", help="The folder that `train` wrote.")],
    rows: RowsFile,
    out: OutFile,
    data: Data = None,
    strategy: Strategy = "auto",
    threads: Threads = None,
    memory_limit: MemoryLimit = None,
    as_json: AsJson = False,
) -> None:
    """Score rows with a saved model."""
    from acora.cli import models

    models.predict_rows(model, rows, out, data, _resources(strategy, threads, memory_limit), as_json)


@app.command()
def sql(
    plan: PlanFile,
    dialect: Annotated[str, Option(metavar="NAME")] = "duckdb",
    strategy: Annotated[str, Option(metavar="NAME", help="join, accumulate or relay.")] = "join",
) -> None:
    """Print a plan as one standalone SELECT."""
    from acora.cli import features

    features.print_sql(plan, dialect, strategy)
