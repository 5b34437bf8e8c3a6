"""Data frames of any library as Arrow tables."""

import sys
from collections import Counter
from datetime import datetime
from typing import Any

import numpy as np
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

    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, pd.SparseDtype):
        values = np.asarray(values)
    elif isinstance(
        dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype, pd.PeriodDtype | pd.IntervalDtype
    ):
        # Arrow would hold these as ordinals and pairs.
        values = values.astype(str)
    try:
        try:
            array = pa.array(values, from_pandas=True)
            if pa.types.is_date(array.type) and any(isinstance(v, datetime) and v is not pd.NaT for v in values):
                raise pa.ArrowInvalid("Arrow has cut the times off, since a date came first")
            return array
        except (pa.ArrowException, OverflowError):
            # Mixed objects, such as 250 beside "V58": only text holds them all.
            return pa.array([None if pd.isna(value) is True else str(as_text(value)) for value in values], pa.string())
    except UnicodeError as error:
        raise DataError(f"{what} holds text that is not valid Unicode.") from error


def zones_of(schema: pa.Schema) -> dict[str, str]:
    """The columns of timestamps in a zone other than UTC. DuckDB keeps only their instants."""
    return {f.name: f.type.tz for f in schema if pa.types.is_timestamp(f.type) and f.type.tz not in (None, "UTC")}


def refuse_repeated_names(names: list[str], what: str) -> None:
    for name, count in Counter(name.lower() for name in names).items():
        if count > 1:
            raise DataError(f"{what} has {count} columns called {name!r}, if case is ignored. Rename all but one.")
