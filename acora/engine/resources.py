"""How a run may use the machine. None of it changes a result."""

import re
from dataclasses import dataclass
from typing import get_args

from acora.errors import OptionError
from acora.planning.options import check_choice, check_whole
from acora.planning.routes import Strategy

_UNITS = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12, "kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}
_LEAST_MEMORY = 100 * 10**6


@dataclass(frozen=True)
class Resources:
    strategy: Strategy = "auto"
    threads: int | None = None
    memory_limit: str | None = None

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, get_args(Strategy))
        if self.threads is not None:
            check_whole("threads", self.threads, 1, 1024)
        if self.memory is not None and self.memory < _LEAST_MEMORY:
            raise OptionError(f"memory_limit must be at least 100MB, not {self.memory_limit}.")

    @property
    def memory(self) -> int | None:
        """The limit in bytes."""
        if self.memory_limit is None:
            return None
        match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", str(self.memory_limit).lower())
        if not match or match[2] not in _UNITS:
            raise OptionError(f"memory_limit must be a size such as 4GB or 512MiB, not {self.memory_limit!r}.")
        return int(float(match[1]) * _UNITS[match[2]])
