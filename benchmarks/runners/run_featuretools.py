"""featuretools, with its own cutoffs. It makes one pass for each distinct cutoff."""

import featuretools as ft
import pandas as pd
from job import FEATURES, Job, timed

job = Job.given()
primitives = {statistic: statistic for statistic in job.statistics} | {"distinct": "num_unique"}
target, events = map(pd.read_parquet, job.files)

with timed():
    entities = pd.DataFrame({"entity_id": pd.concat([target.entity_id, events.entity_id]).unique()})
    # Declared types spare it the inference.
    key = {"entity_id": "Integer" if target.entity_id.dtype.kind == "i" else "Unknown"}
    kinds = dict.fromkeys(job.numbers, "Double") | dict.fromkeys(job.categories, "Categorical")
    kinds |= key | {"event_id": "Integer", "ts": "Datetime"}
    tables = ft.EntitySet()
    tables.add_dataframe(entities, "entities", index="entity_id", logical_types=key)
    tables.add_dataframe(events, "events", index="event_id", time_index="ts", logical_types=kinds)
    tables.add_relationship("entities", "entity_id", "events", "entity_id")
    features, _ = ft.dfs(
        entityset=tables,
        target_dataframe_name="entities",
        cutoff_time=target[["entity_id", "cutoff"]].rename(columns={"cutoff": "time"}),
        include_cutoff_time=False,
        agg_primitives=list(primitives.values()),
        trans_primitives=[],
        max_depth=1,
    )

names = {f"{primitives[stat].upper()}(events.{column})": name for name, (column, stat) in job.features.items()}
features = features.rename(columns=names | {"COUNT(events)": "count"})
# The distinct count of no rows is null.
features.fillna({f"{column}_distinct": 0 for column in job.categories}).to_parquet(FEATURES)
