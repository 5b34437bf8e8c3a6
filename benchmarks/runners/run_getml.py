"""getML's FastProp.

Its engine listens on every interface, and it is configured with an analytics address that `launch` has no switch for.
A network namespace with only loopback deals with both.
"""

import re
from pathlib import Path

import getml
import pandas as pd
from job import CORES, FEATURES, Job, require_isolation, timed, to_sample_std

STATISTICS = {"SUM": "sum", "AVG": "mean", "MIN": "min", "MAX": "max", "STDDEV": "std", "COUNT": "distinct"}
BATCH = 5_000


def pad(target):
    """Repeat the last row while any thread's share is a multiple of 5,000, since its last batch would be zeros."""
    size = len(target)
    while any(share % BATCH == 0 for share in (size // CORES, size // CORES + size % CORES)):
        size += 1
    return pd.concat([target, target.iloc[[-1] * (size - len(target))]], ignore_index=True)


def fit_transform(population, peripheral, aggregations):
    model = getml.data.DataModel(population.to_placeholder("target"))
    model.add(peripheral.to_placeholder("events"))
    model.population.join(model.events, on="entity_id", time_stamps=("cutoff", "ts"))
    # With room for every feature, fitting does not compute them in order to choose among them.
    learner = getml.feature_learning.FastProp(
        aggregation=aggregations, num_features=10_000, num_threads=CORES, loss_function="CrossEntropyLoss"
    )
    pipeline = getml.Pipeline(data_model=model, feature_learners=[learner])
    pipeline.fit(population, [peripheral], check=False)
    return pipeline, pd.DataFrame(pipeline.transform(population, [peripheral]))


def name(feature):
    """Features are only numbered, so their SQL has to tell which is which."""
    if "COUNT( * )" in str(feature.sql):
        return "count"
    found = re.search(r'SELECT (\w+)\( (?:DISTINCT )?t2\."(\w+)" \)', str(feature.sql))
    return f"{found[2]}_{STATISTICS[found[1]]}" if found else feature.name


require_isolation()
job = Job.given()
target, events = map(pd.read_parquet, job.files)
getml.engine.launch(launch_browser=False, allow_push_notifications=False, home_directory=str(Path.cwd()), quiet=True)
try:
    getml.set_project("benchmark")
    with timed():
        rows = pad(target[["entity_id", "cutoff", "label"]])
        # It joins on ts <= cutoff. The workloads' times are whole seconds, so half a second earlier gives ts < cutoff.
        rows["cutoff"] -= pd.Timedelta(milliseconds=500)
        roles = {"join_key": ["entity_id"], "time_stamp": ["cutoff"], "target": ["label"]}
        population = getml.DataFrame.from_pandas(rows, "target", roles)
        # Times that share a unit would add statistics of their difference.
        population.set_unit("cutoff", "cutoff", comparison_only=True)
        roles = {"join_key": ["entity_id"], "time_stamp": ["ts"], "numerical": job.numbers}
        peripheral = getml.DataFrame.from_pandas(events, "events", roles | {"categorical": job.categories}, ignore=True)
        # Apart, or it would also count the distinct values of the numbers, which is dear on long histories. Each part
        # still adds one feature that cannot be turned off, the mean time between events.
        parts = [
            fit_transform(population, peripheral.drop(job.categories), ["COUNT", "SUM", "AVG", "MIN", "MAX", "STDDEV"]),
            fit_transform(population, peripheral.drop(job.numbers), ["COUNT DISTINCT"]),
        ]
        features = pd.concat([values for _, values in parts], axis=1).iloc[: len(target)]
    features.columns = [name(feature) for pipeline, _ in parts for feature in pipeline.features]
finally:
    getml.engine.shutdown()

to_sample_std(features, job)
# Rescaling makes the std of one value null, where getML gave 0.
features.fillna({f"{column}_std": 0 for column in job.numbers}).to_parquet(FEATURES)
