"""Time acora against its peers on one job, and check that they all compute the same values. Linux only.

The job: for each target row, over all of its entity's events before its cutoff, the count; the sum, mean, min, max and
std of each number; and the distinct count and mode of each category. What a peer lacks is left out on both sides.

The clock runs from pandas frames in memory to a pandas frame, in a fresh process, with no warm-up. It covers fitting
and every conversion, but not imports or the launch of a server. Peak memory is that of the whole process tree, so it
includes the imports and the input frames. Peers are installed under benchmarks/.work on first use; getML's licence
allows only non-production use.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median

import duckdb
import numpy as np
import pandas as pd
import workloads
import yaml
from measure import measure
from runners.job import FEATURES, OF_CATEGORIES, OF_NUMBERS, TIMING, Job

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
STATISTICS = ("count", *OF_NUMBERS, *OF_CATEGORIES)
# Khiops prints ten digits, and the tools add up in different orders.
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Peer:
    requirements: str
    lacks: tuple[str, ...] = ()
    isolated: bool = False  # It listens on every interface, so it gets a network of its own.
    zero_for_null: bool = False


PEERS = {
    # FastProp takes the mode only of numbers.
    "getml": Peer("getml==1.5.1", lacks=("mode",), isolated=True, zero_for_null=True),
    "skrub": Peer("skrub==0.11.0 polars pyarrow", lacks=("distinct",)),
    # Its num_unique becomes a SQL function that DuckDB does not have.
    "fastdfs": Peer("fastdfs==1.2 setuptools<81", lacks=("distinct",)),
    "khiops": Peer("khiops==11.0.1.1 pyarrow", isolated=True),
    "featuretools": Peer("featuretools==1.31.0 pandas<3 setuptools<81 pyarrow"),
}


def say(message):
    print(message, file=sys.stderr, flush=True)


def python_of(tool):
    return Path(sys.executable) if tool == "acora" else WORK / "venvs" / tool / "bin" / "python"


def install(name):
    python, requirements = python_of(name), PEERS[name].requirements
    # Written last, so that an interrupted installation, or a changed pin, is done again.
    receipt = python.parents[1] / "installed.txt"
    if not receipt.exists() or receipt.read_text() != requirements:
        say(f"Installing {requirements}")
        subprocess.run([sys.executable, "-m", "venv", "--clear", receipt.parent], check=True)
        pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, *requirements.split()], stdout=sys.stderr, check=True)
        receipt.write_text(requirements)


def job_for(folder, peer):
    kinds = yaml.safe_load((folder / "schema.yaml").read_text())["tables"]["events"]["columns"]
    numbers = [column for column, kind in kinds.items() if kind == "number"]
    categories = [column for column in kinds if column not in numbers]
    return Job(str(folder), numbers, categories, [name for name in STATISTICS if name not in peer.lacks])


def run(tool, job, limits):
    """One run in a fresh process: its measurement, with the times of the job alone, and its features if it finished."""
    python = python_of(tool)
    command = [python, HERE / "runners" / f"run_{tool}.py", json.dumps(asdict(job))]
    if tool in PEERS and PEERS[tool].isolated:
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
        command = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command]
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        # Khiops finds its engine on the path, and `ip` is often outside a user's.
        path = os.pathsep.join([str(python.parent), os.environ["PATH"], "/usr/sbin"])
        env = os.environ | {"PATH": path, "TMPDIR": scratch, "DO_NOT_TRACK": "1"}
        result = measure(command, env=env, cwd=scratch, **limits)
        if result.status != "ok":
            return result, None
        timing = json.loads(Path(scratch, TIMING).read_text())
        return replace(result, **timing), pd.read_parquet(Path(scratch, FEATURES)).reset_index(drop=True)


def frequencies(job, column, values):
    """How often each of `values`, which are indexed by target row, occurs in that row's history."""
    target, events = job.files
    asked = pd.read_parquet(target).loc[values.index, ["entity_id", "cutoff"]].assign(value=values, row=values.index)
    # Running counts, because joining each row to its history is what makes `hot` expensive.
    query = f"""
        WITH seen AS (
            SELECT entity_id, ts, "{column}" AS value, count(*) OVER (PARTITION BY entity_id, value ORDER BY ts) AS n
            FROM read_parquet(?)
        )
        SELECT coalesce(n, 0) AS n
        FROM asked ASOF LEFT JOIN seen
            ON asked.entity_id = seen.entity_id AND asked.value = seen.value AND asked.cutoff > seen.ts
        ORDER BY asked.row
    """
    with duckdb.connect() as connection:
        return connection.register("asked", asked).execute(query, [str(events)]).fetchnumpy()["n"]


def wrong_modes(job, column, ours, theirs):
    """Ties may be broken either way: another value is right if it is as frequent as ours."""
    ours, theirs = ours.astype("str"), theirs.astype("str")
    differ = ours.notna() & theirs.notna() & (ours != theirs)
    wrong = (ours.isna() != theirs.isna()).sum()
    if differ.any():
        wrong += (frequencies(job, column, ours[differ]) != frequencies(job, column, theirs[differ])).sum()
    return wrong


def disagreements(job, peer, ours, theirs):
    if len(ours) != len(theirs):
        return [f"{len(theirs):,} rows, not {len(ours):,}"]
    found = []
    for name, (column, statistic) in {"count": (None, "count"), **job.features}.items():
        if name not in ours or name not in theirs:
            found.append(f"{name} is missing")
            continue
        if statistic == "mode":
            wrong = wrong_modes(job, column, ours[name], theirs[name])
        else:
            # getML turns NaN into 0, so it must have 0 wherever acora has a null.
            expected = ours[name].fillna(0) if peer.zero_for_null else ours[name]
            wrong = (~np.isclose(theirs[name].astype(float), expected, TOLERANCE, TOLERANCE, equal_nan=True)).sum()
        if wrong:
            found.append(f"{name} in {wrong:,} rows")
    return found


def compare(folder, names, repeats, limits):
    """Run acora and then the peers, for each set of statistics. Yields (tool, job, runs, acora's runs, verdict)."""
    groups = {}
    for name in names:
        groups.setdefault(PEERS[name].lacks, []).append(name)
    for peers in groups.values():
        job = job_for(folder, PEERS[peers[0]])
        runs = {tool: [] for tool in ("acora", *peers)}
        verdicts = {"acora": "reference"} | dict.fromkeys(peers, "not checked")
        # Taking turns spreads any drift in the machine's speed over all of them.
        for _ in range(repeats):
            for tool, results in runs.items():
                if results and results[-1].status != "ok":
                    continue
                result, features = run(tool, job, limits)
                results.append(result)
                say(f"{folder.name}: {tool}: {result.status}, {result.wall:.2f} s")
                if result.status == "failed":
                    say(result.output[-3000:])
                if tool == "acora":
                    ours = features
                elif ours is not None and features is not None and not verdicts[tool].startswith("**"):
                    found = disagreements(job, PEERS[tool], ours, features)
                    verdicts[tool] = f"**DIFFER**: {'; '.join(found[:5])}" if found else "agree"
        for tool, results in runs.items():
            yield tool, job, results, runs["acora"], verdicts[tool]


def figures(job, runs, reference):
    """The cells for wall time, CPU time, memory and throughput."""
    last = runs[-1]
    if last.status != "ok":
        return [f"{last.status} after {last.wall:.0f} s", "", f"{last.peak_mb:,.0f}", ""]
    cells = []
    for field, form in (("wall", ".2f"), ("cpu", ".2f"), ("peak_mb", ",.0f")):
        own, base = (median(getattr(result, field) for result in results) for results in (runs, reference))
        comparable = runs is not reference and reference[-1].status == "ok"
        cells.append(f"{own:{form}} ({own / base:.2f}x)" if comparable else f"{own:{form}}")
    values = len(pd.read_parquet(job.files[0], columns=["id"])) * (1 + len(job.features))
    return [*cells, f"{values / median(result.wall for result in runs):,.0f}"]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    known = [name for name, workload in workloads.WORKLOADS.items() if not workload.reviews]  # The job has one hop.
    add = parser.add_argument
    add("names", nargs="*", default=["ordinary"], metavar="WORKLOAD", help=f"{', '.join(known)} (default: ordinary)")
    add("--peers", type=lambda text: text.split(","), default=list(PEERS), help=f"default: {','.join(PEERS)}")
    add("--repeats", type=int, default=3, metavar="N", help="default: 3; a run that does not finish is not repeated")
    add("--workloads", type=Path, default=WORK / "workloads", metavar="DIR", help="missing ones are written there")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="for one process (default: 300)")
    add("--memory", type=float, metavar="MB", help="for one process tree (default: 80%% of what is available)")
    arguments = parser.parse_args()
    for kind, given, choices in (("workload", arguments.names, known), ("peer", arguments.peers, PEERS)):
        for name in given:
            if name not in choices:
                parser.error(f"cannot run the {kind} {name!r}; choose from {', '.join(choices)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def main():
    arguments = parse_arguments()
    # Unwinding lets `measure` end the run in progress.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    WORK.mkdir(exist_ok=True)
    for name in arguments.peers:
        install(name)
    limits = {"timeout": arguments.timeout, "memory_mb": arguments.memory}
    table = [
        "| Workload | Tool | Features | Wall s | CPU s | Peak MB | Values/s | Check |",
        "|---|---|---|--:|--:|--:|--:|---|",
    ]
    broken = False
    for name in arguments.names:
        folder = arguments.workloads.resolve() / name
        if not (folder / "schema.yaml").exists():
            say(f"Writing {folder}")
            workloads.write(name, folder)
        for tool, job, runs, reference, verdict in compare(folder, arguments.peers, arguments.repeats, limits):
            lacking = "".join(f", no {statistic}" for statistic in STATISTICS if statistic not in job.statistics)
            cells = [name, tool, f"{1 + len(job.features)}{lacking}", *figures(job, runs, reference), verdict]
            table.append(f"| {' | '.join(cells)} |")
            broken |= runs[-1].status == "failed" or verdict.startswith("**")
    print("\n".join(table))
    print(f"\nMedians of {arguments.repeats}. Ratios are to acora on the same features; above 1, acora uses less.")
    if broken:
        sys.exit("A tool failed, or its values differ from acora's.")


if __name__ == "__main__":
    main()
