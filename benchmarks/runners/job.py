"""What every runner shares. It runs in each peer's environment, so it needs only the standard library.

A runner starts in an empty scratch folder, with the job as JSON in its one argument. It leaves `timing.json` and
`features.parquet`: one row for each target row, in order, with the columns `count` and `<column>_<statistic>`.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
FEATURES, TIMING = "features.parquet", "timing.json"
OF_NUMBERS = ("sum", "mean", "min", "max", "std")
OF_CATEGORIES = ("distinct", "mode")


@dataclass(frozen=True)
class Job:
    folder: str
    numbers: list[str]
    categories: list[str]
    statistics: list[str]

    @classmethod
    def given(cls):
        return cls(**json.loads(sys.argv[1]))

    @property
    def files(self):
        return Path(self.folder, "target.parquet"), Path(self.folder, "events.parquet")

    @property
    def columns(self):
        return self.numbers + self.categories

    @property
    def features(self):
        """Each output column but `count`, with the column and the statistic that make it."""
        return {
            f"{column}_{statistic}": (column, statistic)
            for columns, statistics in ((self.numbers, OF_NUMBERS), (self.categories, OF_CATEGORIES))
            for column in columns
            for statistic in statistics
            if statistic in self.statistics
        }


@contextmanager
def timed():
    cpu, start = cpu_seconds(), time.perf_counter()
    yield
    wall = time.perf_counter() - start
    Path(TIMING).write_text(json.dumps({"wall": wall, "cpu": cpu_seconds() - cpu}))


def cpu_seconds():
    """Used so far by this process and its descendants, finished or still running, as getML's engine is."""
    parents, ticks = {}, {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
        except OSError:
            continue
        parents[int(folder.name)], ticks[int(folder.name)] = int(fields[1]), sum(map(int, fields[11:15]))

    def total(pid):
        return ticks[pid] + sum(total(child) for child, parent in parents.items() if parent == pid)

    return total(os.getpid()) / os.sysconf("SC_CLK_TCK")


def require_isolation():
    """For tools that listen on every interface: refuse to run where any but loopback is up."""
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    if {link["ifname"] for link in links if link} != {"lo"}:
        sys.exit("This runner needs a network namespace of its own. Start it with benchmarks/peers.py.")


def to_sample_std(features, job):
    """Rescale population standard deviations to the sample ones that acora gives. Both cost the same to compute."""
    count = features["count"].where(features["count"] > 1)
    for column in job.numbers:
        features[f"{column}_std"] *= (count / (count - 1)) ** 0.5
