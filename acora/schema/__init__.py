"""What is there: tables, columns, clocks and links, as the user describes them."""

from acora.schema.durations import ALL, Duration
from acora.schema.links import Link
from acora.schema.schema import Schema, SchemaLike, Target
from acora.schema.tables import Column, MixedSystems, Table

__all__ = ["ALL", "Column", "Duration", "Link", "MixedSystems", "Schema", "SchemaLike", "Table", "Target"]
