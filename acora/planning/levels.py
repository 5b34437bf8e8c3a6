"""The roll-up levels of each code system, finest first. Their rules are in sql/codes.sql."""

from collections.abc import Iterable

from acora.schema import Column

FULL = ""
LEVELS = {
    "icd9": ("subcategory", "category", "chapter"),
    "icd10": ("3_decimals", "2_decimals", "subcategory", "category", "chapter"),
    "atc": ("atc4", "atc3", "atc2", "atc1"),
    "ndc": ("product", "labeler"),
}
_ORDER = (*LEVELS["icd10"], *LEVELS["atc"], *LEVELS["ndc"])


def levels_of(columns: Iterable[Column]) -> tuple[str, ...]:
    offered = {level for column in columns for system in column.systems for level in LEVELS[system]}
    return (FULL, *(level for level in _ORDER if level in offered))
