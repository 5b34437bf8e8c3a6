"""The SQL that reads Parquet and delimited text files."""

import csv
import glob
import gzip
from pathlib import Path

import pyarrow.parquet

from acora.compiler.templates import Sql
from acora.engine.frames import refuse_repeated_names, zones_of
from acora.engine.locations import PARQUET
from acora.errors import DataError

UNNAMED = "unnamed_column_"
_SEPARATORS = ",\t;|"
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".feather", ".arrow", ".zip", ".duckdb", ".db")


def is_parquet(files: list[Path]) -> bool:
    kinds = {file.suffix.lower() in PARQUET for file in files}
    if len(kinds) > 1:
        raise DataError(
            f"{files[0].parent} mixes Parquet with other files. Pick one kind with a glob, such as *.parquet."
        )
    return kinds.pop()


def read_parquet(sql: Sql, files: list[Path], partitioned: bool) -> str:
    return sql.files.parquet([glob.escape(str(file)) for file in files], partitioned)


def read_text(sql: Sql, file: Path) -> str:
    """Every column as text: the schema says what it holds, and a sample could not."""
    separator, names = _header(file)
    return sql.files.delimited(glob.escape(str(file)), separator, names)


def lacking(files: list[Path]) -> dict[str, str]:
    """For each column that only some of the files have, one that does not."""
    if len(files) == 1:
        return {}
    names = {f: pyarrow.parquet.read_schema(f).names if is_parquet([f]) else _header(f)[1] for f in files}
    every = {name for some in names.values() for name in some}
    return {name: str(file) for file, some in reversed(names.items()) for name in every.difference(some)}


def zones(files: list[Path]) -> dict[str, str]:
    return zones_of(pyarrow.parquet.read_schema(files[0])) if is_parquet(files) else {}


def _header(file: Path) -> tuple[str, list[str]]:
    if file.suffix.lower() in _NOT_TEXT:
        raise DataError(f"{file} is not Parquet or delimited text. Save it as one of those.")
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    try:
        with opener(file, "rt", encoding="utf-8-sig", newline="") as stream:
            start = stream.read(1 << 17).splitlines(keepends=True)
        headers = {separator: next(csv.reader(start, delimiter=separator), []) for separator in _SEPARATORS}
    except UnicodeDecodeError as error:
        raise DataError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, csv.Error) as error:
        raise DataError(f"Could not read {file}: {error}.") from error
    separator = max(headers, key=lambda separator: len(headers[separator]))
    if not headers[separator]:
        raise DataError(f"{file} has nothing on its first line, which must name the columns.")
    names = [name.strip() or f"{UNNAMED}{index + 1}" for index, name in enumerate(headers[separator])]
    refuse_repeated_names(names, str(file))
    return separator, names
