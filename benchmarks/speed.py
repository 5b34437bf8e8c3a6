"""Time acora's default features through Python and the command line: `python benchmarks/speed.py [CASE ...]`.

A case is the name of a workload, or a folder with a schema.yaml. Each figure is the median over fresh processes.
"""

import argparse
import json
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import median

import workloads
from measure import measure

WORK = Path(__file__).parent / ".work" / "workloads"
CASES = ("tiny", "ordinary", "hot", "tenfold", "snapshots", "text_keys", "unsorted", "wide", "two_hops", "many_codes")
ACORA = Path(sys.executable).with_name("acora")


def in_python(folder):
    """Print the seconds that fit and transform take on frames in memory, and one row through a loaded plan."""
    import pandas as pd

    from acora import AcoraWarning, Featurizer, Plan, Schema

    warnings.simplefilter("ignore", AcoraWarning)
    schema = Schema.load(folder / "schema.yaml")
    files = {name: folder / table.source for name, table in schema.tables.items()}
    data = {name: pd.read_csv(f, dtype=str) if f.suffix == ".csv" else pd.read_parquet(f) for name, f in files.items()}
    X = data[schema.target.table]
    y, featurizer = X[schema.target.label], Featurizer(schema, data)
    figures = {"fit": seconds(featurizer.fit, X, y), "transform": seconds(featurizer.transform, X)}
    figures["values"] = len(X) * len(featurizer.plan_)

    with tempfile.TemporaryDirectory() as scratch:
        Featurizer(schema, max_features=200).fit(X, y).plan_.save(Path(scratch, "plan.json"))
        plan = Plan.load(Path(scratch, "plan.json"))
    figures["row"] = median([seconds(plan.transform, X.iloc[[row]]) for row in range(22)][2:])
    print(json.dumps(figures))


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def run(command):
    result = measure([str(part) for part in command])
    if result.status != "ok":
        sys.exit(f"{command} {result.status}:\n{result.output}")
    return result


def measured(folder, memory_limit):
    with tempfile.TemporaryDirectory() as out:
        limit = ["--memory-limit", memory_limit] if memory_limit else []
        built = run([ACORA, "build", folder / "schema.yaml", "--out", out, *limit])
    figures = {"build": built.wall, "peak": built.peak_mb}
    # A memory limit is for data that would not fit in frames.
    return figures | ({} if memory_limit else json.loads(run([sys.executable, __file__, "--in-python", folder]).output))


def row(name, runs):
    middle = {key: median(run[key] for run in runs) for key in runs[0]}
    cells = [""] * 4
    if "fit" in middle:
        rate = middle["values"] / (middle["fit"] + middle["transform"]) / 1e6
        cells = [f"{middle['fit']:.2f}", f"{middle['transform']:.2f}", f"{rate:.1f}", f"{1000 * middle['row']:.0f}"]
    return f"| {' | '.join([name, *cells])} | {middle['build']:.1f} | {middle['peak']:,.0f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workloads", type=Path, default=WORK, help="where workloads are, or will be written")
    parser.add_argument("--memory-limit", help="time only `acora build`, under this limit")
    parser.add_argument("--in-python", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.in_python:
        return in_python(arguments.in_python)

    folders = [
        Path(case) if Path(case, "schema.yaml").exists() else arguments.workloads / case for case in arguments.cases
    ]
    for folder in (folder for folder in folders if not folder.exists()):
        workloads.write(folder.name, folder)
    # In turn, so that a slow spell of the machine falls on all cases alike.
    rounds = [[measured(folder, arguments.memory_limit) for folder in folders] for _ in range(arguments.repeats)]
    print("| Case | fit, s | transform, s | Million values/s | One row, ms | acora build, s | Its peak, MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for folder, runs in zip(folders, zip(*rounds, strict=True), strict=True):
        print(row(folder.name, runs))
    print(f"\nacora --help: {median(run([ACORA, '--help']).wall for _ in range(9)):.2f} s")


if __name__ == "__main__":
    main()
