"""The SQL that users write in `where` and `sql`."""

from functools import lru_cache

import sqlglot
from sqlglot import exp

# Plans get passed around, and must give the same result twice: an expression sees its own row and nothing else.
_BEYOND_THE_ROW = (
    exp.Query, exp.Table, exp.AggFunc, exp.Window, exp.Star, exp.Columns, exp.PositionalColumn, exp.Placeholder,
    exp.Parameter, exp.Explode, exp.Unnest, exp.Rand, exp.Uuid, exp.CurrentDate, exp.CurrentTime,
    exp.CurrentTimestamp, exp.Localtime, exp.Localtimestamp,
)  # fmt: skip
_READS_THE_WORLD = (
    "read_", "current_", "get_current_", "getenv", "getvariable", "now", "today", "nextval", "currval", "uuid",
    "gen_random", "setseed", "transaction_timestamp", "sleep", "write_log",
)  # fmt: skip


@lru_cache(maxsize=1024)
def parse_expression(text: str) -> exp.Expr:
    """The syntax tree of one row-level expression. It is shared, so copy it before changing it."""
    try:
        trees = [tree for tree in sqlglot.parse(text, dialect="duckdb") if tree is not None]
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise ValueError(f"{text!r} is not valid SQL. Write one expression, such as `paid / charged`.") from error
    if len(trees) != 1 or not isinstance(trees[0], exp.Condition | exp.Interval):
        raise ValueError(f"{text!r} must be a single expression, such as `paid / charged`, not a statement.")
    for node in trees[0].walk():
        function = (
            node.name if isinstance(node, exp.Anonymous) else node.sql_name() if isinstance(node, exp.Func) else ""
        )
        if isinstance(node, _BEYOND_THE_ROW) or function.lower().startswith(_READS_THE_WORLD):
            raise ValueError(
                f"{text!r} uses `{node.sql(dialect='duckdb')}`, which looks beyond one row. "
                "Subqueries, aggregates, files, the current time and random numbers are not allowed."
            )
    return trees[0]


def columns_in(text: str | None) -> tuple[str, ...]:
    """The column names that an expression reads, as it spells them."""
    if text is None:
        return ()
    return tuple(dict.fromkeys(column.name for column in parse_expression(text).find_all(exp.Column)))
