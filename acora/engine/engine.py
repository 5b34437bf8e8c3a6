"""Runs steps in DuckDB. Every query goes through here, and only temporary objects are ever made."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from acora.compiler.context import Relation
from acora.compiler.steps import Names, Step, statement, upstream
from acora.compiler.templates import templates
from acora.engine import readers
from acora.engine.connections import changed, connect
from acora.engine.frames import to_arrow, zones_of
from acora.engine.locations import Location, files_at, names_for
from acora.engine.resources import Resources
from acora.errors import DataError, QueryError, suggest
from acora.planning.layout import TEMPORAL, Type, Types
from acora.schema import Schema

log = logging.getLogger("acora")
# Like Python modules, the templates are compiled on import.
_SQL = templates("duckdb")

# Keeps our temporary objects apart from the user's.
PREFIX = "acora__"

_answers: dict[object, dict[str, Any]] = {}
_MOST_ANSWERS = 4096

_TYPES: dict[str, Type] = {
    r"VARCHAR|ENUM.*": "text",
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER": "integer",
    r"FLOAT|DOUBLE": "float",
    r"DECIMAL.*": "decimal",
    r"BOOLEAN": "boolean",
    r"DATE": "date",
    r"TIMESTAMPTZ_NS": "zoned_nanoseconds",
    r"TIMESTAMP[^\[]*": "timestamp",
    r'"?NULL"?': "empty",
}


@contextmanager
def start(schema: Schema, location: Location, resources: Resources) -> Iterator["Engine"]:
    # Our own SQL never consults the time zone, which takes a while to set; the user's may.
    zone = {"TimeZone": "UTC"} if any(table.expressions for table in schema.tables.values()) else {}
    with connect(location.database, resources) as connection, changed(connection, zone):
        engine = Engine(connection, schema, location, resources)
        try:
            yield engine
        finally:
            engine.clean_up()


class Engine:
    def __init__(self, connection: duckdb.DuckDBPyConnection, schema: Schema, location: Location, resources: Resources):
        self.sql, self.location, self.resources = _SQL, location, resources
        self._connection, self._schema = connection, schema
        self._names = Names(f"{PREFIX}in_")
        self._made: dict[str, str] = {}
        self._stored: dict[Step, int] = {}  # With their numbers of rows.
        self._opened: dict[str, Relation] = {}
        self._run = object()
        self._versions: dict[str, object] = {}

    def has(self, table: str) -> bool:
        if self.location.database is None:
            return table in self.location.tables
        return self._in_database(table) is not None

    def open(self, table: str) -> Relation:
        if table not in self._opened:
            self._opened[table] = self._open(table)
        return self._opened[table]

    def identity(self, table: str) -> object:
        """Equal for two tables that are one source under two names."""
        if self.location.database is not None:
            return self._in_database(table)
        place = self.location.tables.get(table, table)
        return tuple(file.resolve() for file in files_at(place)) if isinstance(place, Path) else id(place)

    def read(self, place: Any, what: str) -> Relation:
        """A file, folder, glob or data frame as something to select from."""
        name = self._names.new(what)
        self._versions[name] = self._run
        if not isinstance(place, Path):
            table = to_arrow(place, what)
            self._register(name, table)
            empty = [column for column in table.column_names if table[column].null_count == table.num_rows]
            types = self.types(f"SELECT * FROM {name}")
            return Relation(
                name, types | {c: "empty" for c in empty if types[c] not in TEMPORAL}, zones=zones_of(table.schema)
            )
        if not (files := files_at(place)):
            raise DataError(f"{what}: there is no file at {place}.")
        stats = [file.stat() for file in files]
        self._versions[name] = (*files, *((stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in stats))
        parquet = readers.is_parquet(files)
        try:
            if parquet:
                partitioned = not place.is_file() and all("=" in file.parent.name for file in files)
                self._create("VIEW", name, readers.read_parquet(self.sql, files, partitioned))
            else:
                self._create("TABLE", name, "\nUNION ALL BY NAME\n".join(readers.read_text(self.sql, f) for f in files))
        except QueryError as error:
            reason = _first_lines(error.__cause__ or error)
            reason = (
                "its lines end in more than one way, or a quote is left open." if "state machine" in reason else reason
            )
            raise DataError(f"Could not read {place}: {reason}") from error
        types = self.types(f"SELECT * FROM {name}")
        return Relation(
            name, types if parquet else dict.fromkeys(types, "untyped"), readers.lacking(files), readers.zones(files)
        )

    def types(self, query: str) -> Types:
        with self._explaining(query):
            relation = self._connection.sql(query)
            return {name: _type(str(kind)) for name, kind in zip(relation.columns, relation.types, strict=True)}

    def everything(self, source: Step | str) -> pa.Table:
        return self.fetch(Step("", f"SELECT * FROM {source}"))

    def fetch(self, step: Step) -> pa.Table:
        [result] = self.fetch_each([step])
        return result

    def first(self, step: Step) -> dict[str, Any]:
        """The first row of a question about the data, if any. Files that have not changed are not asked twice."""
        steps = upstream([step])
        text = "\n".join(step.sql if step.rows is None else str(step.rows.to_pydict()) for step in steps)
        # Tables in a database may change at any time, so their answers last only for this run.
        versions = [version for name, version in self._versions.items() if name in text]
        question = (text, *versions, self._run if self.location.database else None)
        if (answer := _answers.get(question)) is None:
            answer = next(iter(self.fetch(step).slice(0, 1).to_pylist()), {})
            if len(_answers) >= _MOST_ANSWERS:
                _answers.clear()
            _answers[question] = answer
        return answer

    def fetch_each(self, steps: Sequence[Step], few_rows: bool = False) -> Iterator[pa.Table]:
        """The result of each step in turn. What several of them share is stored until the last has read it.

        `few_rows` promises small results of numbers and text. The cost is then in planning queries, so those whose
        rows all come from steps that found nothing are not run, and give a table without columns.
        """
        needs = [upstream([step]) for step in steps]
        last_use = {needed: index for index, all_needed in enumerate(needs) for needed in all_needed}
        to_store = self._worth_storing(steps)
        for index, step in enumerate(steps):
            pending = (needed for needed in needs[index] if needed in to_store and needed not in self._stored)
            while not (skip := few_rows and self._is_empty(step)) and (needed_next := next(pending, None)):
                self._store(needed_next)
            result = pa.table({}) if skip else self._run_query(step, few_rows)
            for needed in needs[index]:
                if needed in self._stored and last_use[needed] == index:
                    del self._stored[needed]
                    self._drop(needed.name)
            yield result

    def _is_empty(self, step: Step) -> bool:
        if step in self._stored:
            return not self._stored[step]
        return bool(step.feeders) and all(map(self._is_empty, step.feeders))

    def _run_query(self, step: Step, few_rows: bool) -> pa.Table:
        query = f"SELECT * FROM {step}" if step in self._stored else statement(self.sql, step, self._stored)
        with self._explaining(query):
            if few_rows:
                # The way to Arrow binds each query twice.
                return pa.table(self._connection.execute(query).fetchnumpy())
            return self._connection.sql(query).to_arrow_table()

    def _store(self, step: Step) -> None:
        if step.rows is None:
            [(self._stored[step],)] = self._create("TABLE", step.name, statement(self.sql, step, self._stored))
        else:
            self._register(step.name, step.rows)
            self._stored[step] = step.rows.num_rows

    def clean_up(self) -> None:
        for name in list(self._made):
            with suppress(QueryError):
                self._drop(name)

    def _worth_storing(self, steps: Sequence[Step]) -> set[Step]:
        runs, chosen = Counter(steps), set()
        for step in reversed(upstream(steps)):
            if step.rows is not None or (step.shared and runs[step] > 1):
                chosen.add(step)
            runs.update(dict.fromkeys(step.inputs, 1 if step in chosen else runs[step]))
        return chosen

    def _open(self, table: str) -> Relation:
        if self.location.database is None:
            if table not in self.location.tables:
                raise DataError(self.location.lost[table])
            return self.read(self.location.tables[table], f"table {table}")
        if (name := self._in_database(table)) is None:
            present = [
                row[0] for row in self._connection.sql("SELECT table_name FROM information_schema.tables").fetchall()
            ]
            wanted = names_for(self._schema, table)[0]
            raise DataError(f"tables.{table}: the database has no table {wanted!r}. {suggest(wanted, present)}")
        return Relation(name, self.types(f"SELECT * FROM {name}"))

    def _in_database(self, table: str) -> str | None:
        # Asked of the catalogue, since selecting from an unknown name may read a file or end a user's transaction.
        query = "SELECT table_catalog, table_schema, table_name FROM information_schema.tables"
        query += (
            " ORDER BY table_catalog <> 'temp', table_catalog <> current_database(), table_schema <> current_schema()"
        )
        with self._explaining(query):
            present = self._connection.sql(query).fetchall()
        for wanted in names_for(self._schema, table):
            for catalog, schema, name in present:
                spellings = (name, f"{schema}.{name}", f"{catalog}.{name}", f"{catalog}.{schema}.{name}")
                if wanted.lower() in map(str.lower, spellings):
                    return ".".join(map(self.sql.name, (catalog, schema, name)))
        return None

    def _create(self, kind: str, name: str, query: str) -> list[Any]:
        self._made[name] = kind
        with self._explaining(query):
            return self._connection.execute(f"CREATE OR REPLACE TEMPORARY {kind} {name} AS {query}").fetchall()

    def _register(self, name: str, table: pa.Table) -> None:
        self._made[name] = "ARROW"
        with self._explaining(name):
            self._connection.register(name, table)

    def _drop(self, name: str) -> None:
        kind = self._made.pop(name)
        with self._explaining(name):
            if kind == "ARROW":
                self._connection.unregister(name)
            else:
                self._connection.execute(f"DROP {kind} IF EXISTS temp.main.{name}")

    @contextmanager
    def _explaining(self, query: str) -> Iterator[None]:
        log.debug("%s", query)
        try:
            yield
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.OutOfMemoryException as error:
            raise QueryError(f"{_first_lines(error)} Raise memory_limit, or use fewer threads.", query) from error
        except duckdb.Error as error:
            raise QueryError(f"DuckDB could not run a query. {_first_lines(error)}", query) from error


def _type(name: str) -> Type:
    return next((kind for pattern, kind in _TYPES.items() if re.fullmatch(pattern, name)), "other")


def _first_lines(error: BaseException) -> str:
    """DuckDB's message without its advice on options that users of acora cannot set."""
    return re.split(r"\n\s*\n|\nPossible |\n\s*Candidate ", str(error))[0].replace("\n", " ")[:600]
