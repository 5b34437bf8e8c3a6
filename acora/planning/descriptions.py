"""Features in words."""

from acora.planning.blueprint import Blueprint
from acora.planning.features import Feature
from acora.planning.layout import Layout, Subject
from acora.planning.statistics import STATISTICS
from acora.schema import ALL


def describe(feature: Feature, blueprint: Blueprint) -> dict[str, str]:
    """One row of `Plan.describe`."""
    layout, subject = blueprint.layout, feature.subject
    paths = layout.paths_of(subject)
    return {
        "name": feature.name,
        "path": " + ".join(dict.fromkeys(path.name for path in paths)),
        "table": " + ".join(dict.fromkeys(layout.stored_name(path.table) for path in paths)),
        "column": subject.column,
        "level": subject.level,
        "statistic": feature.statistic,
        "window": feature.window,
        "value": feature.value or (feature.variant if feature.variant != "difference" else ""),
        "label": _label(feature, blueprint),
        "description": _sentence(feature, blueprint),
    }


def _label(feature: Feature, blueprint: Blueprint) -> str:
    if not blueprint.teaching or not feature.label_aware:
        return ""
    if feature.label is None:
        return ALL
    classes = blueprint.teaching.classes
    if feature.variant != "difference":
        return classes[feature.label]
    return "difference" if len(classes) == 2 else f"difference {classes[feature.label]}"


def _unit(layout: Layout, subject: Subject) -> str:
    path = layout.paths_of(subject)[0]
    table = layout.target if layout.has_cutoff else layout.clock_table(path) or path.table
    return "clock units" if layout.profile(table).numeric_clock else "days"


def _sentence(feature: Feature, blueprint: Blueprint) -> str:
    layout, subject, teaching = blueprint.layout, feature.subject, blueprint.teaching
    members, unit = layout.members(subject), _unit(layout, subject)
    column = f"{subject.column} (by {subject.level.replace('_', ' ')})" if subject.level else subject.column
    if members and members[0].column.kind == "date":
        column = f"{unit} from {column} to the cutoff" if layout.has_cutoff else f"{column} in days since 1970"
    if members and members[0].column.by:
        column += f" where {members[0].column.by} is {feature.value!r}"

    label = layout.resolved.target.label or "label"
    rows = "all rows"
    if teaching and feature.label is not None:
        rows = f"rows with {label} {teaching.classes[feature.label]}"
    words = STATISTICS[feature.statistic].words
    if feature.statistic == "value_count" and layout.is_single(subject):
        words = "whether {column} is {value!r}"
    text = words.format(
        column=column,
        unit=unit,
        value=feature.value or feature.variant,
        reference=f"{rows}, less that for the others" if feature.variant == "difference" else rows,
        choice=f"most common among {rows}" if feature.variant == "common" else f"that most sets apart {rows}",
        odds=f"shift in mean {label}" if feature.label is None else f"log-odds of {rows.removeprefix('rows with ')}",
    )

    places = dict.fromkeys(path.name.removeprefix(f"{layout.target} > ") for path in layout.paths_of(subject))
    if list(places) != [layout.target]:
        text += f", in {' and '.join(places)}"
    if feature.window != ALL:
        text += f", over the last {feature.window}"
    return text
