"""Run a command, and measure the wall time, CPU time and peak memory of its whole process tree. Linux only."""

import os
import select
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.02
# Finding children reads every process on the machine. Done at each sample, it would slow what is being measured.
SEARCH_SECONDS = 0.2


@dataclass(frozen=True)
class Measurement:
    status: str  # "ok", "failed", "timed out" or "out of memory"
    wall: float
    cpu: float
    peak_mb: float
    output: str  # Standard output and standard error together.


def measure(command, *, timeout=None, memory_mb=None, env=None, cwd=None):
    """Run `command`, a list of arguments, and end whatever it leaves running.

    It is stopped after `timeout` seconds, or when its tree holds more than `memory_mb` MB (by default, 80% of what is
    available now). Memory is resident memory, summed over the tree. CPU time is that of the command and the children
    that it waited for, plus any that it left running. Memory is sampled, so a command that ends within 20 ms shows
    none, and a child that lives for less than 0.2 s may be missed.
    """
    if memory_mb is None:
        memory_mb = 0.8 * psutil.virtual_memory().available / 1e6
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env, cwd=cwd, start_new_session=True
        )
        descendants = set()
        try:
            stopped, peak_mb = _watch(child.pid, descendants, timeout, memory_mb)
            wall = time.perf_counter() - start
            cpu = sum(_each(descendants, lambda process: sum(process.cpu_times()[:4])))
        finally:
            os.killpg(child.pid, signal.SIGKILL)
            _each(descendants, psutil.Process.kill)  # MPI gives its workers process groups of their own.
            _, code, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(code)
        log.seek(0)
        status = stopped or ("failed" if child.returncode else "ok")
        return Measurement(status, wall, cpu + usage.ru_utime + usage.ru_stime, peak_mb, log.read())


def _watch(pid, descendants, timeout, memory_mb):
    """Wait for an exit or a limit, adding to `descendants`. Returns the limit that was hit, if any, and the peak."""
    with suppress(OSError):
        # If memory runs out between two samples, the kernel should take this tree and not its neighbours.
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")
    root, peak_mb = psutil.Process(pid), 0.0
    start = searched = time.perf_counter()
    with os.fdopen(os.pidfd_open(pid)) as exited:
        while not select.select([exited], [], [], SAMPLE_SECONDS)[0]:
            now = time.perf_counter()
            if now - searched > SEARCH_SECONDS:
                descendants.update(root.children(recursive=True))
                searched = now
            resident, highest = zip(*_each([root, *descendants], _memory_mb), strict=True)
            peak_mb = max(peak_mb, sum(resident), *highest)
            if peak_mb > memory_mb:
                return "out of memory", peak_mb
            if timeout is not None and now - start > timeout:
                return "timed out", peak_mb
    return None, peak_mb


def _memory_mb(process):
    """Resident memory now, and its high-water mark, which catches a spike between samples.

    The `ru_maxrss` of `wait4` will not do: it starts from the size of the parent.
    """
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    sizes = {line[:5]: int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(("VmRSS", "VmHWM"))}
    return sizes.get("VmRSS", 0), sizes.get("VmHWM", 0)


def _each(processes, action):
    """The results of `action` on those of the processes that still exist."""
    results = []
    for process in processes:
        with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
            if process.is_running():  # False too if another process has taken its id.
                results.append(action(process))
    return results
