"""acora, with its default settings."""

from pathlib import Path

import pandas as pd
from job import FEATURES, Job, timed

from acora import Featurizer

job = Job.given()
schema = Path(job.folder, "schema.yaml")
target, events = map(pd.read_parquet, job.files)

with timed():
    data = {"target": target, "events": events}
    featurizer = Featurizer(schema, data=data, statistics=job.statistics, windows=["all"])
    features = featurizer.fit_transform(target)

described = featurizer.plan_.describe()
names = {row.name: f"{row.column}_{row.statistic}" if row.column else row.statistic for row in described.itertuples()}
features.rename(columns=names).to_parquet(FEATURES)
