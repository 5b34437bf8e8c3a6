"""Results on standard output, progress on standard error."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from acora.running.session import Progress

# In a log, quick work stays silent, and long work reports this often.
_SECONDS_BETWEEN_LINES = 2.0


def report(figures: dict[str, Any], text: str, as_json: bool) -> None:
    print(json.dumps(figures, indent=2) if as_json else text)


def size_in_words(size: float) -> str:
    unit, factor = next(((u, f) for u, f in (("GB", 1e9), ("MB", 1e6)) if size >= f), ("kB", 1e3))
    return f"{size / factor:,.1f} {unit}"


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, SpinnerColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    columns = (SpinnerColumn(), "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting")
        # One more than there is, since a finished bar would stop its clock.
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=max(total, done + 1))


class _Lines:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if total and time.monotonic() - self._last >= _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            print(f"{stage}: {done}/{total}", file=sys.stderr, flush=True)
