"""Field types that accept the short ways in which people write them."""

from collections.abc import Callable
from datetime import date
from numbers import Real
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from acora.errors import suggest
from acora.schema.durations import ALL, Duration
from acora.schema.expressions import parse_expression
from acora.schema.links import Link


def as_text(value: Any) -> Any:
    """A scalar as the SQL spells it, so that 7 and 7.0 are both '7'."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    return str(value) if isinstance(value, date) else value


def _as_texts(given: Any) -> tuple[Any, ...]:
    if given is None:
        return ()
    items = given if isinstance(given, list | tuple) else [given]
    return tuple("null" if item is None else as_text(item) for item in items)


def _checked_by(parse: Callable[[str], object]) -> AfterValidator:
    def check(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(check)


def one_of(what: str, choices: tuple[str, ...]) -> BeforeValidator:
    def check(given: Any) -> Any:
        if given not in choices:
            raise ValueError(f"{given!r} is not {what}. {suggest(str(given), choices)}")
        return given

    return BeforeValidator(check)


Text = Annotated[str, BeforeValidator(as_text)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
Expression = Annotated[Text, _checked_by(parse_expression)]
Length = Annotated[Text, _checked_by(Duration.parse)]
Window = Annotated[str, _checked_by(lambda text: text == ALL or Duration.parse(text))]
Windows = Annotated[tuple[Window, ...], BeforeValidator(_as_texts)]
Links = Annotated[tuple[Annotated[str, _checked_by(Link.parse)], ...], BeforeValidator(_as_texts)]
