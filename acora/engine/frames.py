"""Data frames of any library as Arrow tables."""

import sys
from collections import Counter
from typing import Any

import pyarrow as pa

from acora.errors import DataError
from acora.schema.fields import as_text


def is_pandas(frame: Any) -> bool:
    return "pandas" in sys.modules and isinstance(frame, sys.modules["pandas"].DataFrame)


def to_arrow(frame: Any, what: str) -> pa.Table:
    if is_pandas(frame):
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        columns = [*frame.items(), *((name, frame.index.get_level_values(name)) for name in levels)]
        arrays = [column_to_arrow(column, f"The column {name!r} of {what}") for name, column in columns]
        table = pa.Table.from_arrays(arrays, [str(name) for name, _ in columns])
    elif hasattr(frame, "collect") and hasattr(frame, "lazy"):
        table = pa.table(frame.collect())
    # Not a series, which has no columns, nor a stream, which would be empty when it is read again.
    elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        table = pa.table(frame)
    else:
        raise DataError(f"{what} must be a pandas, Polars or Arrow table, not a {type(frame).__name__}.")
    refuse_repeated_names(table.column_names, what)
    # DuckDB has no half precision.
    widened = pa.schema(f.with_type(pa.float32()) if pa.types.is_float16(f.type) else f for f in table.schema)
    return table if widened.equals(table.schema) else table.cast(widened)


def column_to_arrow(values: Any, what: str) -> pa.Array | pa.ChunkedArray:
    import pandas as pd

    # Arrow would hold a period as its ordinal.
    values = values.astype(str) if isinstance(getattr(values, "dtype", None), pd.PeriodDtype) else values
    try:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            # Mixed objects, such as 250 beside "V58": only text holds them all.
            return pa.array([None if pd.isna(value) is True else str(as_text(value)) for value in values], pa.string())
    except UnicodeError as error:
        raise DataError(f"{what} holds text that is not valid Unicode.") from error


def refuse_repeated_names(names: list[str], what: str) -> None:
    for name, count in Counter(name.lower() for name in names).items():
        if count > 1:
            raise DataError(f"{what} has {count} columns called {name!r}, if case is ignored. Rename all but one.")
