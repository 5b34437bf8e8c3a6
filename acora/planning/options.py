"""What a user can ask of fitting."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args

from acora.errors import OptionError, suggest
from acora.planning.labels import Task
from acora.planning.statistics import DEFAULT, checked

Budget = int | Literal["auto"] | None


def check_whole(name: str, value: Any, least: int, most: int | None = None) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or int(value) < least or (most is not None and int(value) > most):
        limits = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise OptionError(f"{name} must be a whole number {limits}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    if value not in tuple(choices):
        raise OptionError(f"{name} cannot be {value!r}. {suggest(str(value), choices)}")


@dataclass(frozen=True)
class Options:
    """See `Featurizer` for the meaning of each."""

    statistics: Iterable[str] | None = None
    windows: Iterable[str | float] | None = None
    max_features: Budget = "auto"
    depth: int = 2
    folds: int = 2
    min_support: int = 2
    max_vocabulary: int = 20_000
    task: Task = "auto"

    def __post_init__(self) -> None:
        if self.statistics is not None:
            object.__setattr__(self, "statistics", checked(self.statistics))
        if self.max_features not in ("auto", None):
            check_whole("max_features", self.max_features, 1)
        check_whole("depth", self.depth, 0, 6)
        check_whole("folds", self.folds, 2, 20)
        check_whole("min_support", self.min_support, 1)
        check_whole("max_vocabulary", self.max_vocabulary, 1)
        check_choice("task", self.task, get_args(Task))

    @property
    def wanted(self) -> tuple[str, ...]:
        return DEFAULT if self.statistics is None else tuple(self.statistics)
