"""fastdfs, on its DuckDB engine."""

import fastdfs
import pandas as pd
from job import FEATURES, Job, timed

job = Job.given()
target, events = map(pd.read_parquet, job.files)

with timed():
    # The target must point at a primary key, so the entities need a table.
    entities = pd.DataFrame({"entity_id": pd.concat([target.entity_id, events.entity_id]).unique()})
    kinds = dict.fromkeys(job.numbers, "float") | dict.fromkeys(job.categories, "category")
    database = fastdfs.create_rdb(
        {"entities": entities, "events": events[["entity_id", "ts", *job.columns]]},
        primary_keys={"entities": "entity_id"},
        foreign_keys=[("events", "entity_id", "entities", "entity_id")],
        time_columns={"events": "ts"},
        type_hints={"events": kinds},
    )
    config = fastdfs.DFSConfig(agg_primitives=job.statistics, max_depth=2, engine="dfs2sql", engine_path=":memory:")
    features = fastdfs.compute_dfs_features(
        database, target[["entity_id", "cutoff"]].copy(), {"entity_id": "entities.entity_id"}, "cutoff", config
    )

names = {f"{statistic.upper()}(events.{column})": name for name, (column, statistic) in job.features.items()}
features.columns = features.columns.str.removeprefix("d2__entities.")
features = features.rename(columns=names | {"COUNT(events)": "count"})
# SQL's sum of no rows is null.
features.fillna({f"{column}_sum": 0 for column in job.numbers}).to_parquet(FEATURES)
